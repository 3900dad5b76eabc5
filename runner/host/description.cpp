#include "host/description.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "model/json.hpp"
#include "model/text.hpp"
#include "store/format_level.hpp"
#include "system/machine.hpp"

namespace jobdock::runner {
namespace {

Json describe_version(const PluginVersion& version, std::string_view state) {
  return {{"name", version.name},
          {"version", version.manifest.version},
          {"sha256", version.copy->sha256},
          {"jobs", version.jobs()},
          {"state", state},
          {"runs", version.stats.runs()},
          {"failures", version.stats.failures()},
          {"mean_ms", version.stats.mean_ms()}};
}

Json describe_plugins(const HostFacts& facts) {
  Json plugins = Json::array();
  for (const auto& [name, deployed] : facts.plugins) {
    plugins.push_back(describe_version(*deployed.active, "active"));
    if (deployed.previous) plugins.back()["previous"] = deployed.previous->label();
    if (deployed.canary)
      plugins.emplace_back(describe_version(*deployed.canary, "canary"))["percent"] = deployed.percent;
  }
  for (const auto& [name, refusal] : facts.refused) {
    plugins.push_back({{"name", name},
                       {"sha256", refusal.copy ? refusal.copy->sha256 : ""},
                       {"state", "refused"},
                       {"error", refusal.error}});
  }
  return plugins;
}

// Each heartbeat carries these, so they are kept short.
Json first_lines(const std::vector<std::string>& lines) {
  constexpr size_t max_lines = 20;
  constexpr size_t max_line_bytes = 1000;
  Json kept = Json::array();
  for (size_t at = 0; at < std::min(lines.size(), max_lines); ++at)
    kept.push_back(clip(lines[at], max_line_bytes));
  if (lines.size() > max_lines)
    kept.push_back(cat("and ", lines.size() - max_lines, " more, in the host's log"));
  return kept;
}

Json describe_deploy(const std::optional<RecentDeploys::Entry>& entry) {
  if (!entry) return nullptr;
  return {{"at", format_time(std::chrono::floor<Millis>(entry->at.time_since_epoch()).count())},
          {"changes", first_lines(entry->report.changes)},
          {"refusals", first_lines(entry->report.refusals)},
          {"notes", first_lines(entry->report.notes)}};
}

DeployReport carry_out(const Json& command, Deployer& deployer) try {
  const std::string name = command.at("command");
  if (name == "reload") return deployer.reload(std::clamp(command.value("canary", 0), 0, 100));
  if (name == "promote") return deployer.promote(command.at("plugin"));
  if (name == "rollback") return deployer.roll_back(command.at("plugin"));
  return {.refusals{cat("this release does not know the command ", quote(name))}};
} catch (const Cancelled& error) {
  return {.notes{error.what()}};
} catch (const std::exception& error) {
  return {.refusals{error.what()}};
}

}  // namespace

std::string describe_host(const HostFacts& facts) {
  Json queues = Json::object();
  for (const auto& [queue, workers] : facts.workers) queues[queue] = {{"workers", workers}};
  return dump({{"name", host_name()},
               {"pid", getpid()},
               {"version", JOBDOCK_VERSION},
               {"level", format_level},
               {"started_at", format_time(facts.started_at_ms)},
               {"url", facts.url},
               {"state", facts.draining ? "draining" : "running"},
               {"stalled", facts.stalled},
               {"revision", facts.revision},
               {"queues", queues},
               {"plugins", describe_plugins(facts)},
               {"last_reload", describe_deploy(facts.recent.reload)},
               {"last_rollback", describe_deploy(facts.recent.rollback)},
               {"pulse", Json::parse(facts.figures)}});
}

HostAnswer run_host_command(const std::string& command, const std::string& lease, Deployer& deployer) {
  const Json json = Json::parse(command, nullptr, false);
  if (!json.contains("id") || !json.at("id").is_string()) return {};
  const DeployReport report = carry_out(json, deployer);
  return {json.at("id"), dump({{"lease", lease},
                               {"host", host_name()},
                               {"changes", report.changes},
                               {"refusals", report.refusals},
                               {"notes", report.notes}})};
}

}  // namespace jobdock::runner
