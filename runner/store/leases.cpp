#include "store/leases.hpp"

#include "model/text.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

Reply reap_step(Redis& redis, const std::string& stopping, const std::string& own) {
  static const Script script("reap_lease", Script::Access::consume);
  return redis.run(script, {stopping, own});
}

}  // namespace

std::optional<std::string> renew_lease(Redis& redis, const Heartbeat& heartbeat) {
  static const Script script("renew_lease", Script::Access::consume);
  const Reply reply = redis.run(script, {heartbeat.lease, cat(heartbeat.length.count()),
                                         heartbeat.description, heartbeat.first ? "1" : "0"});
  if (reply.is_nil()) return std::nullopt;
  return reply.text;
}

std::optional<Recovery> reap_expired_lease(Redis& redis, const std::string& own) {
  const Reply reply = reap_step(redis, "", own);
  if (reply.is_nil()) return std::nullopt;
  return Recovery{reply[0].text, reply[1].text, reply[2].integer};
}

void end_lease(Redis& redis, const std::string& lease) {
  while (!reap_step(redis, lease, lease).is_nil()) {
  }
}

std::vector<LiveHost> live_hosts(Redis& redis) {
  static const Script script("list_hosts", Script::Access::read);
  std::vector<LiveHost> hosts;
  for (const Reply& host : redis.run(script).list) hosts.push_back({host[0].text, host[1].text});
  return hosts;
}

}  // namespace jobdock::runner
