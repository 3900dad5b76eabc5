#include "store/published_routes.hpp"

#include <sstream>

#include "config/routes_codec.hpp"
#include "model/text.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {

std::string revision_id(const Routes& routes) {
  return sha1_hex(encode_routes(routes)).substr(0, 12);
}

std::string offer_routes(Redis& redis, const RoutesOffer& offer) {
  static const Script script("offer_routes", Script::Access::consume);
  Words arguments{offer.revision.id, cat(offer.grace.count()), offer.may_succeed ? "1" : "0"};
  if (const Reply in_force = redis.run(script, arguments); !in_force.is_nil()) return in_force.text;

  arguments.push_back(encode_routes(offer.revision.routes));
  for (const auto& [name, schedule] : offer.revision.routes.schedules) {
    arguments.insert(arguments.end(), {bookmark_of_schedule(name), times_of(schedule)});
  }
  return redis.run(script, std::move(arguments)).text;
}

std::string revision_in_force(Redis& redis) {
  return redis.command({"HGET", redis.key("routes"), "revision"}).text;
}

std::shared_ptr<const Revision> fetch_routes(Redis& redis, std::shared_ptr<const Revision> known) {
  if (known && revision_in_force(redis) == known->id) return known;
  const Reply reply = redis.command({"HMGET", redis.key("routes"), "revision", "text"});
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
