#include "admin/deploys.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "admin/hosts.hpp"
#include "model/ids.hpp"
#include "model/json.hpp"
#include "model/message.hpp"
#include "model/text.hpp"
#include "store/deploys.hpp"
#include "store/leases.hpp"

namespace jobdock::runner {
namespace {

// A plugin that hangs in loading holds a reload up for seconds; a command that Redis lost does so for ever.
constexpr Millis patience = std::chrono::minutes(2);

// One command on its way to the hosts and back.
class Broadcast {
 public:
  Broadcast(Redis& redis, Json command) : redis_(redis) {
    command["id"] = id_;
    for (const HostView& host : list_hosts(redis)) {
      if (host.state == "draining") {
        report_.hosts.push_back({.host = host.name, .notes = {"is stopping, and was not asked"}});
      } else {
        Mailbox::of_host(redis, host.lease).post(dump(command));
        awaited_[host.lease] = host.name;
      }
    }
    if (awaited_.empty()) throw Refused("no host is running; start one with `jobdock run`");
  }

  FleetReport await(const std::stop_token& stop, const OnProgress& progress = {}) && {
    const int64_t asked = std::ssize(awaited_);
    const Mailbox answers = Mailbox::of_request(redis_, id_);
    const Instant deadline = Clock::now() + patience;
    while (!awaited_.empty() && Clock::now() < deadline) {
      if (progress) progress(asked - std::ssize(awaited_), asked);
      if (const std::optional<std::string> answer = answers.take(stop)) {
        record(Json::parse(*answer));
      } else {
        give_up_on_dead_hosts();
      }
    }
    for (const auto& [lease, host] : awaited_) {
      const std::string refusal = cat("gave no answer within ", format_duration(patience), "; see its log");
      report_.hosts.push_back({.host = host, .refusals = {refusal}});
    }
    std::ranges::sort(report_.hosts, {}, &HostReport::host);
    report_.error = error();
    return std::move(report_);
  }

 private:
  void record(const Json& answer) {
    const auto host = awaited_.find(answer.value("lease", ""));
    if (host == awaited_.end()) return;
    const auto lines = [&](const char* key) { return answer.value(key, std::vector<std::string>()); };
    report_.hosts.push_back({host->second, lines("changes"), lines("refusals"), lines("notes")});
    awaited_.erase(host);
    answered_ = true;
  }

  void give_up_on_dead_hosts() {
    const std::vector<LiveHost> live = live_hosts(redis_);
    std::erase_if(awaited_, [&](const auto& host) {
      if (std::ranges::count(live, host.first, &LiveHost::lease) != 0) return false;
      report_.hosts.push_back({.host = host.second, .notes = {"lost its lease before it answered"}});
      return true;
    });
  }

  std::string error() const {
    const int64_t refusing =
        std::ranges::count_if(report_.hosts, [](const HostReport& host) { return !host.refusals.empty(); });
    if (refusing != 0) return cat(plural(refusing, "host"), " refused something");
    return answered_ ? "" : "no host answered";
  }

  Redis& redis_;
  std::string id_ = IdSource().id();
  ByName<std::string> awaited_;  // the hosts' names, by lease
  FleetReport report_;
  bool answered_ = false;
};

FleetReport change_plugin(Redis& redis, std::string_view command, const std::string& plugin,
                          const std::stop_token& stop) {
  check_name(plugin, "the plugin's name");
  FleetReport report = Broadcast(redis, {{"command", command}, {"plugin", plugin}}).await(stop);
  const auto changed = [](const HostReport& host) { return !host.changes.empty(); };
  if (!report.error.empty() || std::ranges::any_of(report.hosts, changed)) return report;

  Names known;
  for (const PluginView& loaded : list_plugins(redis)) known.insert(loaded.name);
  report.error = known.contains(plugin) ? cat("no host changed ", quote(plugin))
                                        : unknown_name("plugin", plugin, {known.begin(), known.end()});
  return report;
}

}  // namespace

FleetReport reload_hosts(Redis& redis, std::optional<int64_t> canary, const std::stop_token& stop,
                         const OnProgress& progress) {
  Json command{{"command", "reload"}};
  if (canary) {
    if (*canary < 1 || *canary > 100) {
      throw BadInput(cat("canary must be a percentage from 1 to 100, not ", *canary));
    }
    command["canary"] = *canary;
  }
  return Broadcast(redis, std::move(command)).await(stop, progress);
}

FleetReport promote_plugin(Redis& redis, const std::string& plugin, const std::stop_token& stop) {
  return change_plugin(redis, "promote", plugin, stop);
}

FleetReport roll_back_plugin(Redis& redis, const std::string& plugin, const std::stop_token& stop) {
  return change_plugin(redis, "rollback", plugin, stop);
}

JsonObject to_json(const FleetReport& report) {
  const std::string hosts = json_array(report.hosts, [](const HostReport& host) {
    return JsonObject()
        .text("host", host.host)
        .json("changes", json_array(host.changes, json_string))
        .json("refusals", json_array(host.refusals, json_string))
        .json("notes", json_array(host.notes, json_string))
        .take();
  });
  return JsonObject().flag("ok", report.error.empty()).json("hosts", hosts);
}

}  // namespace jobdock::runner
