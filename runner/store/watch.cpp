#include "store/watch.hpp"

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

bool set_watch_field(Redis& redis, const std::string& keeper, const char* field, const std::string& value) {
  static const Script script("set_watch", Script::Access::consume);
  return !redis.run(script, {keeper, field, value}).is_nil();
}

}  // namespace

std::optional<WatchTurn> take_watch(Redis& redis, const std::string& keeper, Millis length) {
  static const Script script("take_watch", Script::Access::consume);
  const Reply reply = redis.run(script, {keeper, cat(length.count())});
  if (reply.is_nil()) return std::nullopt;
  return WatchTurn{reply[0].integer, Millis(reply[1].integer), reply[2].integer != 0};
}

void leave_watch(Redis& redis, const std::string& keeper) {
  set_watch_field(redis, keeper, "keeper", "");
}

std::string load_incidents(Redis& redis) {
  return redis.command({"HGET", redis.key("watch"), "incidents"}).text;
}

void save_incidents(Redis& redis, const std::string& keeper, const std::string& incidents) {
  if (!set_watch_field(redis, keeper, "incidents", incidents)) throw WatchLost();
}

std::string load_slopes(Redis& redis) {
  return redis.command({"HGET", redis.key("watch"), "slopes"}).text;
}

void save_slopes(Redis& redis, const std::string& keeper, const std::string& slopes) {
  if (!set_watch_field(redis, keeper, "slopes", slopes)) throw WatchLost();
}

int64_t redis_time_ms(Redis& redis) {
  const Reply time = redis.command({"TIME"});
  return parse_integer(time[0].text).value() * 1000 + parse_integer(time[1].text).value() / 1000;
}

}  // namespace jobdock::runner
