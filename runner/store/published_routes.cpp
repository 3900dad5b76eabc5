#include "store/published_routes.hpp"

#include <sstream>

#include "config/routes_codec.hpp"
#include "model/text.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {

std::string revision_id(const Routes& routes) {
  return sha1_hex(encode_routes(routes)).substr(0, 12);
}

void publish_routes(Redis& redis, const Routes& routes) {
  static const Script script("publish_routes", Script::Access::consume);
  Words arguments{revision_id(routes), encode_routes(routes)};
  for (const auto& [name, schedule] : routes.schedules) {
    arguments.insert(arguments.end(), {bookmark_of_schedule(name), times_of(schedule)});
  }
  redis.run(script, std::move(arguments));
}

std::shared_ptr<const Revision> fetch_routes(Redis& redis, std::shared_ptr<const Revision> known) {
  const std::string key = redis.key("routes");
  if (known && redis.command({"HGET", key, "revision"}).text == known->id) return known;
  const Reply reply = redis.command({"HMGET", key, "revision", "text"});
  std::optional<Routes> routes = decode_routes(reply[1].text);
  if (!routes) return nullptr;
  return std::make_shared<const Revision>(Revision{reply[0].text, std::move(*routes)});
}

std::optional<SchedulePosition> SchedulePosition::decode(const std::string& text) {
  std::istringstream in(text);
  SchedulePosition position;
  in >> position.until_ms >> position.sent_ms >> std::ws;
  if (!std::getline(in, position.times)) return std::nullopt;
  return position;
}

std::string SchedulePosition::encode() const {
  return cat(until_ms, " ", sent_ms, " ", times);
}

std::string bookmark_of_schedule(const std::string& name) {
  return "schedule " + name;
}

std::string times_of(const Schedule& schedule) {
  return cat(schedule.zone, " ", schedule.cron);
}

}  // namespace jobdock::runner
