#include "admin/hosts.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "admin/deploys.hpp"
#include "model/json.hpp"

namespace jobdock::runner {
namespace {

Json time_or_null(int64_t unix_ms) {
  return unix_ms == 0 ? Json() : Json(format_time(unix_ms));
}

PluginEntry entry_for(const PluginView& plugin, const Fleet& fleet) {
  const Intent& intent = fleet.intents.at(plugin.name);
  const std::optional<PluginView>& intended = plugin.state == "canary" ? intent.canary : intent.active;
  PluginEntry entry{plugin, plugin.state != "refused" && intended && intended->sha256 == plugin.sha256};
  if (plugin.state != "canary") return entry;
  entry.promote_at_ms = fleet.decision_on(plugin.sha256).promote_at_ms;
  if (entry.promote_at_ms != 0 && entry.promote_at_ms <= fleet.now_ms) {
    const auto [canary, active] = fleet.compare(plugin);
    entry.obstacle = promotion_obstacle(canary, active).value_or("");
  }
  return entry;
}

}  // namespace

std::vector<HostView> list_hosts(const Fleet& fleet, bool all) {
  std::vector<HostView> hosts = fleet.live;
  if (all) hosts.insert(hosts.end(), fleet.gone.begin(), fleet.gone.end());
  return hosts;
}

std::vector<PluginEntry> list_plugins(const Fleet& fleet) {
  std::vector<PluginEntry> plugins;
  for (const HostView& host : fleet.live) {
    for (const PluginView& plugin : host.plugins) plugins.push_back(entry_for(plugin, fleet));
  }
  std::ranges::sort(plugins, {}, [](const PluginEntry& plugin) {
    return std::tie(plugin.name, plugin.host, plugin.state);
  });
  return plugins;
}

std::vector<Ban> list_bans(Redis& redis) {
  std::vector<Ban> bans;
  for (const auto& [sha256, decision] : read_bans(redis)) bans.push_back({sha256, decision});
  std::ranges::stable_sort(bans, std::greater(), [](const Ban& ban) { return ban.decision.rank; });
  return bans;
}

std::vector<DeployRecord> list_deploys(Redis& redis, std::optional<int64_t> limit) {
  if (limit && *limit < 1) throw BadInput(cat("the limit must be at least 1, not ", *limit));
  return read_deploys(redis, limit.value_or(kept_deploys));
}

std::string to_json(const std::vector<HostView>& hosts, const Fleet& fleet) {
  Json list = Json::array();
  for (const HostView& host : hosts) {
    Json queues = Json::object();
    for (const auto& [queue, workers] : host.workers) queues[queue] = {{"workers", workers}};
    list.push_back({{"name", host.name},
                    {"pid", host.pid},
                    {"version", host.version},
                    {"started_at", host.started_at},
                    {"last_seen", time_or_null(host.last_seen_ms)},
                    {"url", host.url},
                    {"state", host.state},
                    {"stalled", host.stalled.empty() ? Json() : Json(host.stalled)},
                    {"revision", host.revision},
                    {"files_differ", fleet.has_other_routes(host)},
                    {"differs", host.differs},
                    {"queues", std::move(queues)},
                    {"last_reload", Json::parse(host.last_reload)},
                    {"last_rollback", Json::parse(host.last_rollback)}});
  }
  return dump(list);
}

std::string to_json(const std::vector<PluginEntry>& plugins) {
  Json list = Json::array();
  for (const PluginEntry& plugin : plugins) {
    const RunCounts& counts = plugin.counts;
    Json entry{{"name", plugin.name},
               {"version", plugin.version},
               {"sha256", plugin.sha256},
               {"jobs", plugin.jobs},
               {"host", plugin.host},
               {"state", plugin.state},
               {"intended", plugin.is_intended},
               {"runs", counts.runs},
               {"failures", counts.failures},
               {"postponed", counts.postponed},
               {"discarded", counts.discarded},
               {"mean_ms", counts.mean_ms()}};
    if (plugin.percent != 0) entry["percent"] = plugin.percent;
    if (plugin.promote_at_ms != 0) entry["promote_at"] = format_time(plugin.promote_at_ms);
    if (!plugin.obstacle.empty()) entry["not_promoted"] = plugin.obstacle;
    if (!plugin.error.empty()) entry["error"] = plugin.error;
    if (!plugin.previous.empty()) entry["previous"] = plugin.previous;
    list.push_back(std::move(entry));
  }
  return dump(list);
}

std::string to_json(const std::vector<Ban>& bans) {
  Json list = Json::array();
  for (const auto& [sha256, ban] : bans) {
    list.push_back({{"name", ban.plugin},
                    {"version", ban.version},
                    {"sha256", sha256},
                    {"at", time_or_null(ban.at_ms)},
                    {"who", ban.who},
                    {"reason", ban.reason}});
  }
  return dump(list);
}

std::string to_json(const std::vector<DeployRecord>& deploys) {
  return json_array(deploys, [](const DeployRecord& deploy) {
    return JsonObject()
        .number("id", deploy.id)
        .text("at", format_time(deploy.at_ms))
        .text("who", deploy.cause.who)
        .text("action", deploy.cause.action)
        .text("reason", deploy.cause.reason)
        .json("changes", json_array(deploy.changes(), json_string))
        .json("hosts", json_array(deploy.hosts, [](const HostReport& host) { return to_json(host).take(); }))
        .take();
  });
}

}  // namespace jobdock::runner
