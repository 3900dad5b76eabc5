#include "admin/hosts.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "model/json.hpp"
#include "store/leases.hpp"
#include "store/published_routes.hpp"

namespace jobdock::runner {
namespace {

// A host of another release may describe more, or less.
template <class Value>
void read_member(const Json& object, const char* key, Value& value) {
  if (object.contains(key) && !object.at(key).is_null()) object.at(key).get_to(value);
}

PluginView read_plugin(const Json& entry, const std::string& host) {
  PluginView plugin{.host = host};
  read_member(entry, "name", plugin.name);
  read_member(entry, "version", plugin.version);
  read_member(entry, "sha256", plugin.sha256);
  read_member(entry, "jobs", plugin.jobs);
  read_member(entry, "state", plugin.state);
  read_member(entry, "percent", plugin.percent);
  read_member(entry, "error", plugin.error);
  read_member(entry, "previous", plugin.previous);
  read_member(entry, "runs", plugin.runs);
  read_member(entry, "failures", plugin.failures);
  read_member(entry, "mean_ms", plugin.mean_ms);
  return plugin;
}

HostView read_host(const LiveHost& live) {
  const Json description = Json::parse(live.description);
  HostView host{.lease = live.lease};
  read_member(description, "name", host.name);
  read_member(description, "pid", host.pid);
  read_member(description, "version", host.version);
  read_member(description, "started_at", host.started_at);
  read_member(description, "url", host.url);
  read_member(description, "state", host.state);
  read_member(description, "stalled", host.stalled);
  read_member(description, "revision", host.revision);
  host.last_reload = dump(description.value("last_reload", Json()));
  host.last_rollback = dump(description.value("last_rollback", Json()));
  const Json queues = description.value("queues", Json::object());
  for (const auto& queue : queues.items()) read_member(queue.value(), "workers", host.workers[queue.key()]);
  for (const Json& entry : description.value("plugins", Json::array())) {
    host.plugins.push_back(read_plugin(entry, host.name));
  }
  return host;
}

}  // namespace

std::vector<HostView> list_hosts(Redis& redis) {
  const std::shared_ptr<const Revision> published = fetch_routes(redis);
  std::vector<HostView> hosts;
  for (const LiveHost& live : live_hosts(redis)) {
    HostView& host = hosts.emplace_back(read_host(live));
    host.files_differ = published && host.revision != published->id;
  }
  std::ranges::sort(hosts, {}, &HostView::name);
  return hosts;
}

std::vector<PluginView> list_plugins(Redis& redis) {
  std::vector<PluginView> plugins;
  for (HostView& host : list_hosts(redis)) std::ranges::move(host.plugins, std::back_inserter(plugins));
  std::ranges::sort(
      plugins, {}, [](const PluginView& plugin) { return std::tie(plugin.name, plugin.host, plugin.state); });
  return plugins;
}

std::string to_json(const std::vector<HostView>& hosts) {
  Json list = Json::array();
  for (const HostView& host : hosts) {
    Json queues = Json::object();
    for (const auto& [queue, workers] : host.workers) queues[queue] = {{"workers", workers}};
    list.push_back({{"name", host.name},
                    {"pid", host.pid},
                    {"version", host.version},
                    {"started_at", host.started_at},
                    {"url", host.url},
                    {"state", host.state},
                    {"stalled", host.stalled.empty() ? Json() : Json(host.stalled)},
                    {"revision", host.revision},
                    {"files_differ", host.files_differ},
                    {"queues", std::move(queues)},
                    {"last_reload", Json::parse(host.last_reload)},
                    {"last_rollback", Json::parse(host.last_rollback)}});
  }
  return dump(list);
}

std::string to_json(const std::vector<PluginView>& plugins) {
  Json list = Json::array();
  for (const PluginView& plugin : plugins) {
    Json entry{{"name", plugin.name}, {"version", plugin.version},   {"sha256", plugin.sha256},
               {"jobs", plugin.jobs}, {"host", plugin.host},         {"state", plugin.state},
               {"runs", plugin.runs}, {"failures", plugin.failures}, {"mean_ms", plugin.mean_ms}};
    if (plugin.percent != 0) entry["percent"] = plugin.percent;
    if (!plugin.error.empty()) entry["error"] = plugin.error;
    if (!plugin.previous.empty()) entry["previous"] = plugin.previous;
    list.push_back(std::move(entry));
  }
  return dump(list);
}

}  // namespace jobdock::runner
