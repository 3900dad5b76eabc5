// The one revision of the routes by which all hosts and producers route: the highest-ranked that a live host
// holds.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "config/bindings.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {

struct Revision {
  std::string id;
  Routes routes;
};

std::string revision_id(const Routes& routes);

struct RoutesOffer {
  const Revision& revision;  // whose decision Redis must have
  Millis grace;              // for how long it stays in force with no host
  bool may_succeed = true;   // a revision of higher rank, whose grace is over
};

struct OfferResult {
  std::string in_force;  // the revision's id; empty if there is none yet
  std::string refusal;   // why the offered routes are not in force although their turn has come
};

// A host calls it with each heartbeat.
OfferResult offer_routes(Redis& redis, const RoutesOffer& offer);

// Why these routes could not come into force now: older hosts live, or jobs have other keys.
std::vector<std::string> obstacles_to(Redis& redis, const Routes& routes);

std::string revision_in_force(Redis& redis);

// Null if there is none, or none that this release can read. `known` is returned if it is still current.
std::shared_ptr<const Revision> fetch_routes(Redis& redis, std::shared_ptr<const Revision> known = nullptr);

// How far each schedule has come. A position is a bookmark of Submission, so it moves in the step that queues
// a tick's jobs. Publishing the routes starts the position of a schedule that is new, or has new times.
struct SchedulePosition {
  int64_t until_ms = 0;  // no tick up to this time is due any more
  int64_t sent_ms = 0;   // the last tick that was sent, or 0
  std::string times;     // those that it is for

  // Nothing if the text is no position.
  static std::optional<SchedulePosition> decode(const std::string& text);
  std::string encode() const;
};

std::string bookmark_of_schedule(const std::string& name);

// Its cron and zone, as one text.
std::string times_of(const Schedule& schedule);

}  // namespace jobdock::runner
