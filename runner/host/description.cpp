#include "host/description.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "model/json.hpp"
#include "model/text.hpp"
#include "store/format_level.hpp"
#include "system/machine.hpp"

namespace jobdock::runner {
namespace {

// With those whose `handler` it provides.
std::vector<std::string> jobs_of(const PluginVersion& version, const Bindings& bindings) {
  std::vector<std::string> jobs;
  for (const JobHandler& handler : version.handlers(bindings)) jobs.push_back(handler.job);
  return jobs;
}

Json describe_version(const PluginVersion& version, std::string_view state, const Bindings& bindings) {
  const RunCounts counts = version.stats.counts();
  return {{"name", version.name},
          {"version", version.manifest.version},
          {"sha256", version.copy->sha256},
          {"jobs", jobs_of(version, bindings)},
          {"state", state},
          {"runs", counts.runs},
          {"failures", counts.failures},
          {"postponed", counts.postponed},
          {"discarded", counts.discarded},
          {"crashes", counts.crashes},
          {"mean_ms", counts.mean_ms()}};
}

Json describe_plugins(const HostFacts& facts) {
  Json plugins = Json::array();
  for (const auto& [name, deployed] : facts.plugins) {
    plugins.push_back(
        describe_version(*deployed.active, deployed.stands_by ? "standby" : "active", *facts.bindings));
    if (deployed.previous) plugins.back()["previous"] = deployed.previous->label();
    if (deployed.canary)
      plugins.emplace_back(describe_version(*deployed.canary, "canary", *facts.bindings))["percent"] =
          deployed.percent;
  }
  for (const auto& [name, refusal] : facts.refused) {
    plugins.push_back({{"name", name},
                       {"sha256", refusal.copy ? refusal.copy->sha256 : ""},
                       {"state", "refused"},
                       {"error", refusal.error}});
  }
  return plugins;
}

Json describe_deploy(const std::optional<RecentDeploys::Entry>& entry) {
  if (!entry) return nullptr;
  return {{"at", format_time(entry->at_ms)},
          {"changes", entry->report.changes},
          {"refusals", entry->report.refusals},
          {"notes", entry->report.notes}};
}

}  // namespace

std::string identify_host(int64_t started_at_ms, const std::string& url) {
  return dump({{"name", host_name()},
               {"pid", getpid()},
               {"version", JOBDOCK_VERSION},
               {"started_at", format_time(started_at_ms)},
               {"url", url}});
}

std::string describe_host(const HostFacts& facts) {
  Json queues = Json::object();
  for (const auto& [queue, workers] : facts.workers) queues[queue] = {{"workers", workers}};
  Json description = Json::parse(facts.identity);
  description.update({{"level", format_level},
                      {"state", facts.draining ? "draining" : "running"},
                      {"starting", facts.starting},
                      {"stalled", facts.stalled},
                      {"revision", facts.revision},
                      {"queues", queues},
                      {"all_queues", facts.serves_all_queues},
                      {"plugins", describe_plugins(facts)},
                      {"last_reload", describe_deploy(facts.recent.reload)},
                      {"last_rollback", describe_deploy(facts.recent.rollback)},
                      {"pulse", Json::parse(facts.figures)}});
  return dump(description);
}

}  // namespace jobdock::runner
