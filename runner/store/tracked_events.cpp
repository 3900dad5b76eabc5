#include "store/tracked_events.hpp"

namespace jobdock::runner {

std::set<EventKey> without_tracked(Redis& redis, std::set<EventKey> events) {
  static const Script script("find_tracked", Script::Access::read);
  if (events.empty()) return events;
  Words arguments;
  for (const auto& [name, id] : events) arguments.insert(arguments.end(), {name, id});
  for (const Reply& event : redis.run(script, std::move(arguments)).list)
    events.erase({event[0].text, event[1].text});
  return events;
}

}  // namespace jobdock::runner
