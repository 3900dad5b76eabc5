// The last decision on each revision of the routes, and on each build of a plugin. Of two the one of higher
// rank stands, so hosts can offer what they know at any time and in any order, also to a Redis that has lost
// it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/names.hpp"

namespace jobdock::runner {

class Redis;

struct Decision {
  enum class State : uint8_t {
    none,
    ended,  // a canary that a reload took away
    active,
    canary,
    allowed,  // after a ban
    banned
  };

  // "RANK STATE DETAILS", as in Redis. What is no decision gives the state `none`.
  static Decision decode(std::string_view text);
  std::string encode() const;

  // A build that merely appeared with a host has not been given all jobs by anyone.
  bool is_promotion() const { return state == State::active && !deploy.empty(); }
  bool operator==(const Decision&) const = default;

  State state = State::none;
  int64_t rank = 0;     // 0 until Redis has given it one
  bool is_new = false;  // and not shared yet. Without this or a rank, it counts only where there is no other

  std::string plugin;
  std::string version;
  int percent = 0;            // of a canary
  int64_t promote_at_ms = 0;  // likewise; 0: only by a command

  std::string deploy;  // the key of its record, if it has one
  std::string who;
  std::string reason;
  int64_t at_ms = 0;
};

// A build's subject is its SHA-256.
inline std::string routes_subject(const std::string& revision) {
  return "routes " + revision;
}
inline std::string removal_subject(const std::string& plugin) {
  return "removed " + plugin;
}

using Decisions = ByName<Decision>;  // by subject

// Returns those that stand afterwards. Offers without a rank get rising ones.
Decisions share_decisions(Redis& redis, const std::vector<std::pair<std::string, Decision>>& offers);
Decisions read_decisions(Redis& redis, const Names& subjects);
Decisions read_all_decisions(Redis& redis);
Decisions read_bans(Redis& redis);

}  // namespace jobdock::runner
