#include "deploy/host_view.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/json.hpp"
#include "store/leases.hpp"

namespace jobdock::runner {
namespace {

// A heartbeat comes at least once a second.
constexpr int64_t silent_after_ms = 3000;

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
  read_member(entry, "runs", plugin.counts.runs);
  read_member(entry, "failures", plugin.counts.failures);
  read_member(entry, "postponed", plugin.counts.postponed);
  read_member(entry, "discarded", plugin.counts.discarded);
  read_member(entry, "crashes", plugin.counts.crashes);
  plugin.counts.total_ms = entry.value("mean_ms", 0.0) * static_cast<double>(plugin.counts.runs);
  return plugin;
}

// An identity is the first part of a description.
HostView read_host(const std::string& text) {
  Json description = Json::parse(text, nullptr, false);
  if (!description.is_object()) description = Json::object();
  HostView host;
  read_member(description, "name", host.name);
  read_member(description, "pid", host.pid);
  read_member(description, "version", host.version);
  read_member(description, "started_at", host.started_at);
  read_member(description, "url", host.url);
  read_member(description, "state", host.state);
  read_member(description, "starting", host.is_starting);
  read_member(description, "stalled", host.stalled);
  read_member(description, "revision", host.revision);
  read_member(description, "all_queues", host.serves_all_queues);
  host.last_reload = dump(description.value("last_reload", Json()));
  host.last_rollback = dump(description.value("last_rollback", Json()));
  const Json queues = description.value("queues", Json::object());
  for (const auto& queue : queues.items()) read_member(queue.value(), "workers", host.workers[queue.key()]);
  for (const Json& entry : description.value("plugins", Json::array())) {
    host.plugins.push_back(read_plugin(entry, host.name));
  }
  return host;
}

const PluginView* find_plugin(const HostView& host, const std::string& name, std::string_view state) {
  const auto found = std::ranges::find_if(
      host.plugins, [&](const PluginView& plugin) { return plugin.name == name && plugin.state == state; });
  return found == host.plugins.end() ? nullptr : &*found;
}

}  // namespace

const PluginView* HostView::active(const std::string& plugin) const {
  const PluginView* serving = find_plugin(*this, plugin, "active");
  return serving != nullptr ? serving : find_plugin(*this, plugin, "standby");
}

const PluginView* HostView::canary(const std::string& plugin) const {
  return find_plugin(*this, plugin, "canary");
}

const PluginView* HostView::newest(const std::string& plugin) const {
  const PluginView* trial = canary(plugin);
  return trial != nullptr ? trial : active(plugin);
}

HostViews read_hosts(Redis& redis) {
  const KnownHosts known = known_hosts(redis);
  HostViews hosts{.now_ms = known.now_ms};
  for (const LiveHost& live : known.live)
    hosts.live.emplace_back(read_host(live.description)).lease = live.lease;

  for (const auto& [identity, last_seen_ms] : known.last_seen_ms) {
    HostView seen = read_host(identity);
    const auto live = std::ranges::find_if(hosts.live, [&](const HostView& host) {
      return host.name == seen.name && host.started_at == seen.started_at;
    });
    HostView& host = live != hosts.live.end() ? *live : hosts.gone.emplace_back(std::move(seen));
    host.last_seen_ms = last_seen_ms;
    if (live == hosts.live.end()) {
      host.state = "gone";
    } else if (known.now_ms - last_seen_ms > silent_after_ms && host.state == "running") {
      host.state = "silent";
    }
  }
  std::ranges::sort(hosts.live, {}, &HostView::name);
  std::ranges::sort(hosts.gone, {}, &HostView::name);
  return hosts;
}

}  // namespace jobdock::runner
