#include "admin/schedules.hpp"

#include "admin/json_text.hpp"
#include "config/cron.hpp"
#include "store/enqueue.hpp"
#include "store/published_routes.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

constexpr int64_t max_listed_ticks = 100;

std::string json_time(int64_t unix_ms) {
  return json_string(format_time(unix_ms));
}

}  // namespace

std::vector<ScheduleView> list_schedules(Redis& redis, const Routes& routes, int64_t count) {
  if (count < 1 || count > max_listed_ticks) {
    throw BadInput(cat("next must be a number from 1 to ", max_listed_ticks, ", not ", count));
  }
  const int64_t now_ms = read_clock_ms(redis);
  std::vector<ScheduleView> views;
  for (const auto& [name, schedule] : routes.schedules) {
    ScheduleView& view = views.emplace_back(ScheduleView{schedule, name});
    const auto position = SchedulePosition::decode(read_bookmark(redis, bookmark_of_schedule(name)));
    if (position && position->sent_ms > 0) view.last_ms = position->sent_ms;
    const Cron cron(schedule.cron);
    const Zone zone(schedule.zone);
    while (std::ssize(view.next_ms) < count) {
      view.next_ms.push_back(cron.next(view.next_ms.empty() ? now_ms : view.next_ms.back(), zone));
    }
  }
  return views;
}

std::string to_json(const std::vector<ScheduleView>& schedules) {
  return json_array(schedules, [](const ScheduleView& schedule) {
    return JsonObject()
        .text("name", schedule.name)
        .text("cron", schedule.cron)
        .text("zone", schedule.zone)
        .text("event", schedule.event)
        .json("last", schedule.last_ms ? json_time(*schedule.last_ms) : "null")
        .json("next", json_array(schedule.next_ms, json_time))
        .take();
  });
}

}  // namespace jobdock::runner
