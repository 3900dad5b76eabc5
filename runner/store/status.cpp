#include "store/status.hpp"

#include "store/scripts.hpp"

namespace jobdock::runner {

std::vector<std::string> find_events(Redis& redis, const std::string& id,
                                     const std::vector<std::string_view>& events) {
  static const Script script("find_events", Script::Access::read);
  Words arguments{id};
  arguments.insert(arguments.end(), events.begin(), events.end());
  std::vector<std::string> found;
  for (const Reply& name : redis.run(script, std::move(arguments)).list) found.push_back(name.text);
  return found;
}

std::vector<ListenerStatus> read_status(Redis& redis, const std::string& event, const std::string& id) {
  static const Script script("read_status", Script::Access::read);
  std::vector<ListenerStatus> listeners;
  for (const Reply& row : redis.run(script, {event, id}).list) {
    listeners.push_back({row[0].text, static_cast<ListenerStatus::State>(row[1].text.at(0)), row[2].integer,
                         row[3].integer, row[4].text, row[5].text, row[6].integer != 0, row[7].integer});
  }
  return listeners;
}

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
