#include "store/decisions.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <sstream>

#include "model/json.hpp"
#include "model/text.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

constexpr std::array<std::string_view, 6> decision_states{"none",   "ended",   "active",
                                                          "canary", "allowed", "banned"};

std::string state_of(const Decision& decision) {
  return std::string(decision_states.at(static_cast<size_t>(decision.state)));
}

std::string details_of(const Decision& decision) {
  return dump({{"plugin", decision.plugin},
               {"version", decision.version},
               {"percent", decision.percent},
               {"promote_at_ms", decision.promote_at_ms},
               {"deploy", decision.deploy},
               {"who", decision.who},
               {"reason", decision.reason},
               {"at_ms", decision.at_ms}});
}

// A host of the first release bans a build by its entry in `rejected` alone.
Decision standing_decision(const Reply& reply) {
  Decision decision = Decision::decode(reply[0].text);
  if (reply[1].is_nil() || decision.state == Decision::State::banned) return decision;
  return {.state = Decision::State::banned,
          .rank = decision.rank,
          .plugin = decision.plugin,
          .version = decision.version,
          .reason = reply[1].text};
}

}  // namespace

Decision Decision::decode(std::string_view text) try {
  std::istringstream in{std::string(text)};
  int64_t rank = 0;
  std::string name;
  in >> rank >> name;
  const auto state = std::ranges::find(decision_states, name) - decision_states.begin();
  if (state == std::ssize(decision_states)) return {};
  const Json details = Json::parse(in);
  return {.state = static_cast<State>(state),
          .rank = rank,
          .plugin = details.value("plugin", ""),
          .version = details.value("version", ""),
          .percent = details.value("percent", 0),
          .promote_at_ms = details.value("promote_at_ms", int64_t{0}),
          .deploy = details.value("deploy", ""),
          .who = details.value("who", ""),
          .reason = details.value("reason", ""),
          .at_ms = details.value("at_ms", int64_t{0})};
} catch (const Json::exception&) {
  return {};
}

std::string Decision::encode() const {
  return cat(rank, " ", state_of(*this), " ", details_of(*this));
}

Decisions share_decisions(Redis& redis, const std::vector<std::pair<std::string, Decision>>& offers) {
  static const Script script("share_decisions", Script::Access::consume);
  Words arguments;
  for (const auto& [subject, offer] : offers) {
    arguments.insert(arguments.end(), {subject, cat(offer.rank), state_of(offer), offer.is_new ? "1" : "0",
                                       details_of(offer), offer.reason});
  }
  const Reply reply = redis.run(script, std::move(arguments));
  Decisions standing;
  for (size_t at = 0; at < offers.size(); ++at) standing[offers[at].first] = standing_decision(reply[at]);
  return standing;
}

Decisions read_decisions(Redis& redis, const Names& subjects) {
  static const Script script("read_decisions", Script::Access::read);
  const Reply reply = redis.run(script, {subjects.begin(), subjects.end()});
  Decisions standing;
  for (const std::string& subject : subjects)
    standing.emplace(subject, standing_decision(reply[standing.size()]));
  return standing;
}

Decisions read_all_decisions(Redis& redis) {
  Names subjects;
  for (const Reply& subject : redis.command({"HKEYS", redis.key("decisions")}).list)
    subjects.insert(subject.text);
  return read_decisions(redis, subjects);
}

Decisions read_bans(Redis& redis) {
  Names builds;
  for (const Reply& sha256 : redis.command({"HKEYS", redis.key("rejected")}).list) builds.insert(sha256.text);
  Decisions bans = read_decisions(redis, builds);
  std::erase_if(bans, [](const auto& entry) { return entry.second.state != Decision::State::banned; });
  return bans;
}

}  // namespace jobdock::runner
