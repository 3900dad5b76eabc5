#include "admin/broadcast.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/json.hpp"
#include "model/text.hpp"
#include "store/leases.hpp"

namespace jobdock::runner {
namespace {

// A plugin that hangs in loading holds a reload up for seconds; a command that Redis lost does so for ever.
constexpr Millis patience = std::chrono::minutes(2);

}  // namespace

std::vector<Answered> await_answers(Redis& redis, const std::string& request,
                                    const std::vector<HostView>& asked, const std::stop_token& stop,
                                    const OnProgress& progress) {
  std::vector<Answered> answers(asked.size());
  ByName<Answered*> awaited;  // by lease
  for (size_t at = 0; at < asked.size(); ++at) {
    answers[at].report.host = asked[at].name;
    answers[at].report.answered = false;
    awaited[asked[at].lease] = &answers[at];
  }

  const Mailbox mailbox = Mailbox::of_request(redis, request);
  for (const Instant deadline = Clock::now() + patience; !awaited.empty() && Clock::now() < deadline;) {
    if (progress) progress(std::ssize(asked) - std::ssize(awaited), std::ssize(asked));
    if (const std::optional<std::string> text = mailbox.take(stop)) {
      const Json json = Json::parse(*text);
      const auto host = awaited.extract(json.value("lease", ""));
      const auto lines = [&](const char* key) { return json.value(key, std::vector<std::string>()); };
      if (host)
        *host.mapped() = {{{lines("changes"), lines("refusals"), lines("notes")}, host.mapped()->report.host},
                          *text};
      continue;
    }
    const std::vector<LiveHost> live = live_hosts(redis);
    std::erase_if(awaited, [&](const auto& host) {
      if (std::ranges::count(live, host.first, &LiveHost::lease) != 0) return false;
      host.second->report.notes = {"lost its lease before it answered"};
      return true;
    });
  }
  for (const auto& [lease, answer] : awaited)
    answer->report.refusals = {cat("gave no answer within ", format_duration(patience), "; see its log")};
  return answers;
}

}  // namespace jobdock::runner
