#include "redis/redis.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "model/text.hpp"
#include "redis/locator.hpp"
#include "system/descriptor.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {
namespace {

constexpr Millis migration_pause{20};

}  // namespace

Redis::Redis(ServerAddress address, std::string_view name_space)
    : prefix_(cat("{", name_space, "}:")),
      locator_(std::make_shared<Locator>(std::move(address), key("format"))) {}

Redis::Redis(const Redis& other, Guard guard)
    : prefix_(other.prefix_), locator_(other.locator_), guard_(std::move(guard)) {}

Redis::~Redis() = default;

uint64_t Redis::generation() const {
  return locator_->generation();
}

void Redis::next_generation() {
  locator_->next_generation();
}

Reply Redis::command(Words words) {
  return command(std::move(words), {});
}

Reply Redis::command(Words words, const std::stop_token& stop) {
  Link link = borrow();
  Reply reply = ask(link, words, stop);
  if (reply.kind == Reply::Kind::error) reply = resend(link, words, std::move(reply), nullptr, stop);
  give_back(std::move(link));
  return reply;
}

Reply Redis::run(const LuaScript& script, Words arguments) {
  std::vector<Call> calls;
  calls.push_back({script, std::move(arguments)});
  return std::move(run_all(std::move(calls)).front());
}

std::vector<Reply> Redis::run_all(std::vector<Call> calls) {
  Link link = borrow();
  std::vector<Words> commands;
  for (Call& call : calls) commands.push_back(command_for(link, call.script, std::move(call.arguments)));
  std::vector<Reply> replies(calls.size());
  try {
    link.connection->send(commands);
    for (Reply& reply : replies) reply = link.connection->receive();
  } catch (const Outage&) {
    drop_idle();
    throw;
  }
  for (size_t at = 0; at < calls.size(); ++at) {
    if (replies[at].kind != Reply::Kind::error) continue;
    replies[at] = resend(link, commands[at], std::move(replies[at]), &calls[at].script, {});
  }
  give_back(std::move(link));
  return replies;
}

Link Redis::connect() {
  return locator_->connect();
}

Words Redis::command_for(const Link& link, const LuaScript& script, Words arguments) const {
  Words words{"EVALSHA", script.sha1, "1", key("format")};
  // While the slot migrates, its keys are on two nodes, and a script would fail halfway at the first one
  // that it misses. A node refuses a script at once if a declared key is missing, and this one always is.
  if (link.mode == Link::Mode::cluster) {
    words[2] = "2";
    words.push_back(key("absent"));
  }
  words.insert(words.end(), std::move_iterator(arguments.begin()), std::move_iterator(arguments.end()));
  return words;
}

Link Redis::borrow() {
  if (guard_) guard_();
  for (std::unique_lock lock(mutex_); !idle_.empty();) {
    Link link = std::move(idle_.back());
    idle_.pop_back();
    // Input on an idle connection is its end: Redis restarted, or timed it out.
    if (link.generation == generation() && !link.connection->has_input()) return link;
  }
  return locator_->connect();
}

void Redis::give_back(Link link) {
  if (is_spare_descriptor(link.connection->fd())) return;
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(link));
}

// If a server has gone silent, each of its other connections would take a whole timeout to show it.
void Redis::drop_idle() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
}

Reply Redis::ask(const Link& link, const Words& words, const std::stop_token& stop) try {
  const std::stop_callback on_stop(stop, [&] { link.connection->interrupt(); });
  return link.exchange(words);
} catch (const Outage&) {
  drop_idle();
  throw;
}

// Sends a call again for as long as its error says that it did not run, and that it soon can.
Reply Redis::resend(Link& link, Words& words, Reply reply, const LuaScript* script,
                    const std::stop_token& stop) {
  const Instant deadline = Clock::now() + migration_timeout;
  for (Millis pause{0};; reply = ask(link, words, stop)) {
    if (script != nullptr && is_error(reply, "NOSCRIPT")) {
      std::exchange(script, nullptr)->include_in(words);
      continue;
    }
    const bool has_moved = is_error(reply, "MOVED");
    if (!(has_moved || is_migrating(reply)) || Clock::now() >= deadline || stop.stop_requested()) break;
    sleep_for(stop, std::exchange(pause, migration_pause));
    if (has_moved) link = locator_->connect();
  }
  // After a failover the name leads to the new primary, but open connections stay with the old.
  if (is_error(reply, "READONLY")) locator_->next_generation();
  return link.accept(std::move(reply));
}

}  // namespace jobdock::runner
