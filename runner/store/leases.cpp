#include "store/leases.hpp"

#include "model/text.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

Reply reap_step(Redis& redis, const std::string& stopping, const std::string& own) {
  static const Script script("reap_lease", Script::Access::consume);
  return redis.run(script, {stopping, own});
}

KnownHosts list_known_hosts(Redis& redis, bool with_heartbeats) {
  static const Script script("list_hosts", Script::Access::read);
  const Reply reply = redis.run(script, {with_heartbeats ? "1" : "0"});
  KnownHosts hosts{.now_ms = reply[0].integer};
  for (const Reply& host : reply[1].list) hosts.live.push_back({host[0].text, host[1].text});
  for (size_t at = 0; at + 1 < reply[2].list.size(); at += 2)
    hosts.last_seen_ms[reply[2][at].text] = parse_integer(reply[2][at + 1].text).value_or(0);
  return hosts;
}

}  // namespace

bool renew_lease(Redis& redis, const Heartbeat& heartbeat) {
  static const Script script("renew_lease", Script::Access::consume);
  return !redis
              .run(script, {heartbeat.lease, cat(heartbeat.length.count()), heartbeat.description,
                            heartbeat.first ? "1" : "0", heartbeat.identity})
              .is_nil();
}

void forget_host(Redis& redis, const std::string& identity) {
  redis.command({"ZREM", redis.key("hosts"), identity});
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
  return list_known_hosts(redis, false).live;
}

KnownHosts known_hosts(Redis& redis) {
  return list_known_hosts(redis, true);
}

}  // namespace jobdock::runner
