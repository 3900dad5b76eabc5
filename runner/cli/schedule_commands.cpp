#include "admin/schedules.hpp"
#include "cli/commands.hpp"
#include "cli/servers.hpp"
#include "cli/terminal.hpp"
#include "config/zone.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

constexpr int64_t default_ticks = 3;

// "2026-03-29 03:00", as the zone's clocks show it.
std::string local_time(int64_t unix_ms, const Zone& zone) {
  const std::string time = format_time(zone.to_local_ms(unix_ms));
  return cat(time.substr(0, 10), " ", time.substr(11, 5));
}

void print_schedules(const std::vector<ScheduleView>& schedules) {
  if (schedules.empty()) return print_line("no schedules");
  TextTable table({{"SCHEDULE"}, {"CRON"}, {"ZONE"}, {"EVENT"}, {"LAST"}, {"NEXT"}});
  for (const ScheduleView& schedule : schedules) {
    const Zone zone(schedule.zone);
    std::vector<std::string> next;
    for (const int64_t tick : schedule.next_ms) next.push_back(local_time(tick, zone));
    table.add({schedule.name, schedule.cron, schedule.zone, schedule.event,
               schedule.last_ms ? local_time(*schedule.last_ms, zone) : "", join(next, ", ")});
  }
  table.flush();
}

ExitCode show_schedules(const Arguments& arguments) {
  Servers servers(arguments);
  const std::vector<ScheduleView> schedules =
      list_schedules(servers.redis(), servers.routes(), arguments.integer("--next").value_or(default_ticks));
  arguments.json() ? print_line(to_json(schedules)) : print_schedules(schedules);
  return ExitCode::success;
}

}  // namespace

Command schedule_commands() {
  return {.name = "schedule",
          .summary = "List the events that are sent at set times",
          .examples = {"jobdock schedule list"},
          .subcommands = {{"list",
                           "Show each schedule's last tick and its next ones, in its own time zone",
                           {{"--next", "N", "How many coming ticks to show (default: 3)"}},
                           {"jobdock schedule list", "jobdock schedule list --next 10 --json"},
                           show_schedules}}};
}

}  // namespace jobdock::runner
