#include "redis/sentinels.hpp"

#include <string>

#include "model/text.hpp"
#include "redis/redis.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {
namespace {

constexpr Millis sentinel_interval{100};

}  // namespace

Sentinels::Sentinels(const ServerAddress& address, std::function<void(const Endpoint&)> on_answer)
    : service_(address.sentinel.value()),
      login_{.user = service_.user, .password = service_.password, .tls = address.tls},
      endpoints_(address.endpoints()),
      on_answer_(std::move(on_answer)),
      thread_([this](const std::stop_token& stop) { poll(stop); }) {}

Endpoint Sentinels::find_primary() {
  std::vector<std::string> errors;
  for (size_t turn = turn_; errors.size() < endpoints_.size(); pass_over(turn++)) {
    try {
      return ask(connect(turn));
    } catch (const UnsupportedRedis&) {
      throw;
    } catch (const Outage& error) {
      errors.emplace_back(error.what());
    }
  }
  throw Outage(cat("no Sentinel names the primary of ", quote(service_.name),
                   " (their own login is ?sentinel_password= in the URL): ", join(errors, "; ")));
}

Link Sentinels::connect(size_t turn) const {
  Link link = log_in(login_, endpoints_[turn % endpoints_.size()]);
  if (link.mode == Link::Mode::sentinel) return link;
  throw UnsupportedRedis(cat("Redis at ", link.name, " is no Sentinel; name the Sentinels, or leave out ",
                             "\"+sentinel\" and the service"));
}

Endpoint Sentinels::ask(const Link& sentinel) const {
  const Reply reply = sentinel.ask({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", service_.name});
  if (reply.list.size() != 2) throw Outage(cat("the Sentinel at ", sentinel.name, " knows no such service"));
  return {reply[0].text, static_cast<uint16_t>(parse_integer(reply[1].text).value_or(0))};
}

void Sentinels::poll(const std::stop_token& stop) {
  const auto next_round = [&] {
    sleep_for(stop, sentinel_interval);
    return !stop.stop_requested();
  };
  while (next_round()) {
    const size_t turn = turn_;
    try {
      const Link sentinel = connect(turn);
      const std::stop_callback on_stop(stop, [&] { sentinel.connection->interrupt(); });
      do {
        on_answer_(ask(sentinel));
      } while (turn == turn_ && next_round());
    } catch (const Outage&) {
      // While the primary serves, nobody needs the Sentinels. Once it does not, connecting reports theirs.
      pass_over(turn);
    }
  }
}

}  // namespace jobdock::runner
