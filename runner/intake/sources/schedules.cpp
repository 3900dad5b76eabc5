#include "intake/sources/schedules.hpp"

#include <optional>

#include "config/cron.hpp"
#include "model/text.hpp"
#include "store/published_routes.hpp"
#include "store/scripts.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {
namespace {

// It never sleeps until a tick, since the schedules may change, and Redis's clock may be set.
constexpr Millis look_interval = std::chrono::seconds(1);

// A clock that goes back further was wrong before, and is not waited for. This is cron's rule too.
constexpr Millis longest_setback = std::chrono::hours(3);

// Moves the position, and sends the event of `tick_ms` if there is one. Returns false if another host was
// first.
bool advance(const std::string& name, std::string from, const SchedulePosition& to,
             std::optional<int64_t> tick_ms, Producer& producer) {
  Submission::Bookmark bookmark{bookmark_of_schedule(name), std::move(from)};
  bool is_current = false;
  const auto fill = [&](Routing& routing) {
    // A reload may have come in between.
    const ByName<Schedule>& schedules = routing.routes().schedules;
    const auto found = schedules.find(name);
    is_current = found != schedules.end() && times_of(found->second) == to.times;
    bookmark.to = is_current ? to.encode() : bookmark.from;
    if (!is_current || !tick_ms) return;
    routing.add_or_refuse({.event = found->second.event,
                           .id = cat(name, "@", format_time(*tick_ms)),
                           .data = found->second.data});
  };
  return producer.enqueue(fill, nullptr, &bookmark) && is_current;
}

}  // namespace

void send_due_tick(const std::string& name, const Schedule& schedule, int64_t now_ms, Producer& producer,
                   const Log& log) {
  const std::string stored = read_bookmark(producer.redis(), bookmark_of_schedule(name));
  const std::string times = times_of(schedule);
  const std::optional<SchedulePosition> position = SchedulePosition::decode(stored);
  if (!position || position->times != times) {
    advance(name, stored, {now_ms, 0, times}, std::nullopt, producer);
    return;
  }

  // The clock is read again, since this host may only have been frozen.
  const auto is_far_ahead_of = [&](int64_t time_ms) {
    return Millis(position->until_ms - time_ms) > longest_setback;
  };
  if (is_far_ahead_of(now_ms) && is_far_ahead_of(read_clock_ms(producer.redis()))) {
    if (!advance(name, stored, {now_ms, 0, times}, std::nullopt, producer)) return;
    log.warn("schedule starts anew, as the clock of Redis went back",
             {{"schedule", name}, {"from", format_time(position->until_ms)}});
    return;
  }

  const Cron cron(schedule.cron);
  const Zone zone(schedule.zone);
  const std::optional<int64_t> tick_ms = cron.last(position->until_ms, now_ms, zone);
  if (!tick_ms) return;
  const bool in_time = schedule.max_late == Millis(0) || Millis(now_ms - *tick_ms) <= schedule.max_late;
  const SchedulePosition moved{*tick_ms, in_time ? *tick_ms : position->sent_ms, times};
  if (!advance(name, stored, moved, in_time ? tick_ms : std::nullopt, producer)) return;

  const std::optional<int64_t> missed_ms =
      in_time ? cron.last(position->until_ms, *tick_ms - 1, zone) : tick_ms;
  if (!missed_ms) return;
  log.warn("ticks missed", {{"schedule", name},
                            {"first", format_time(cron.next(position->until_ms, zone))},
                            {"last", format_time(*missed_ms)}});
}

void ScheduleSource::step(Producer& producer, const std::stop_token& stop) {
  const std::shared_ptr<const Revision> revision = producer.routes();
  if (revision->routes.schedules.empty()) return sleep_for(stop, look_interval);

  const int64_t now_ms = read_clock_ms(producer.redis());
  std::string problem;
  for (const auto& [name, schedule] : revision->routes.schedules) {
    try {
      send_due_tick(name, schedule, now_ms, producer, *producer.log());
    } catch (const BadInput& error) {
      // Such as a zone that only the host which published it knows. It must hold up no other schedule.
      problem = cat("schedule ", quote(name), ": ", error.what());
    }
  }
  if (!problem.empty()) throw BadInput(problem);
  // Each tick is at the start of a second.
  sleep_for(stop, look_interval - Millis(now_ms) % look_interval);
}

}  // namespace jobdock::runner
