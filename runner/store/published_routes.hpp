// The one revision of the routes by which all hosts and producers route: the last that a host loaded.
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

void publish_routes(Redis& redis, const Routes& routes);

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
