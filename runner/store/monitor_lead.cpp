#include "store/monitor_lead.hpp"

#include "model/text.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

bool set_lead_field(Redis& redis, const std::string& leader, const char* field, const std::string& value) {
  static const Script script("set_lead", Script::Access::consume);
  return !redis.run(script, {leader, field, value}).is_nil();
}

}  // namespace

std::optional<LeadTurn> take_lead(Redis& redis, const std::string& leader, Millis length) {
  static const Script script("take_lead", Script::Access::consume);
  const Reply reply = redis.run(script, {leader, cat(length.count())});
  if (reply.is_nil()) return std::nullopt;
  return LeadTurn{reply[0].integer, Millis(reply[1].integer), reply[2].integer != 0};
}

void leave_lead(Redis& redis, const std::string& leader) {
  set_lead_field(redis, leader, "keeper", "");
}

std::string load_incidents(Redis& redis) {
  return redis.command({"HGET", redis.key("watch"), "incidents"}).text;
}

void save_incidents(Redis& redis, const std::string& leader, const std::string& incidents) {
  if (!set_lead_field(redis, leader, "incidents", incidents)) throw LeadLost();
}

std::string load_slopes(Redis& redis) {
  return redis.command({"HGET", redis.key("watch"), "slopes"}).text;
}

void save_slopes(Redis& redis, const std::string& leader, const std::string& slopes) {
  if (!set_lead_field(redis, leader, "slopes", slopes)) throw LeadLost();
}

}  // namespace jobdock::runner
