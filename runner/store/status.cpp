#include "store/status.hpp"

#include <algorithm>
#include "store/format_level.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

const Script& status_script() {
  static const Script script("read_status", Script::Access::read);
  return script;
}

const Script& cancel_script() {
  static const Script script("cancel", Script::Access::consume);
  return script;
}

}  // namespace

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
  std::vector<ListenerStatus> listeners;
  for (const Reply& row : redis.run(status_script(), {event, id}).list) {
    listeners.push_back({row[0].text, static_cast<ListenerStatus::State>(row[1].text.at(0)), row[2].integer,
                         row[3].integer, row[4].text, row[5].text, row[6].integer != 0, row[7].integer,
                         row[8].text, row[9].text});
  }
  return listeners;
}

std::vector<Cancellation> cancel_jobs(Redis& redis, const std::string& event, const std::string& id,
                                      const std::string& listener) {
  const Reply reply = redis.run(cancel_script(), {event, id, listener});
  if (!reply[0].list.empty()) throw OlderHosts(reply[0]);
  std::vector<Cancellation> results;
  for (const Reply& row : reply[1].list) results.push_back({row[0].text, row[1].text});
  std::ranges::sort(results, {}, &Cancellation::listener);
  return results;
}

void publish_scripts(Redis& redis) {
  static const Script script("publish_scripts", Script::Access::consume);
  redis.run(script, {"status", status_script().source, "status:sha1", status_script().sha1, "cancel",
                     cancel_script().source, "cancel:sha1", cancel_script().sha1});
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
