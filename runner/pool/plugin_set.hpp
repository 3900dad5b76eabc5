// Which version of each plugin a host runs, and how each has done.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "channel/protocol.hpp"
#include "config/bindings.hpp"
#include "model/units.hpp"
#include "system/descriptor.hpp"

namespace jobdock::runner {

// How one version of a plugin has done on this host. Thread-safe.
class VersionStats {
 public:
  void add_run(Nanos time, bool failed) {
    runs_.fetch_add(1, std::memory_order_relaxed);
    nanos_.fetch_add(time.count(), std::memory_order_relaxed);
    if (failed) failures_.fetch_add(1, std::memory_order_relaxed);
  }
  void add_crash() { ++crashes_; }
  void reset() { runs_ = failures_ = nanos_ = crashes_ = 0; }

  int64_t runs() const { return runs_; }
  int64_t failures() const { return failures_; }
  bool crashed() const { return crashes_ > 0; }
  double mean_ms() const;

 private:
  std::atomic<int64_t> runs_ = 0;
  std::atomic<int64_t> failures_ = 0;
  std::atomic<int64_t> nanos_ = 0;
  std::atomic<int64_t> crashes_ = 0;
};

// Why a canary must be rolled back, if it must.
std::optional<std::string> rollback_reason(const VersionStats& canary, const VersionStats& active);

// The private copy of a plugin's file. While one lives, no host removes that file.
struct PluginCopy {
  std::string sha256;
  std::filesystem::path path;
  Descriptor lock;
  bool has_libraries = false;
};

// A plugin file that has loaded.
struct PluginVersion {
  PluginVersion(std::string plugin, std::shared_ptr<const PluginCopy> file, Manifest provided)
      : name(std::move(plugin)), copy(std::move(file)), manifest(std::move(provided)) {}

  // The index of that job's handler.
  std::optional<size_t> handler(std::string_view job) const;
  std::vector<std::string> jobs() const;
  // Those of its own jobs.
  std::vector<LoadRequest::Setting> settings(const Bindings& bindings) const;
  // "1.2.0 (3fa9c2d1)": two builds may share a version.
  std::string label() const;

  std::string name;
  std::shared_ptr<const PluginCopy> copy;
  Manifest manifest;
  mutable VersionStats stats;
};
using VersionPtr = std::shared_ptr<const PluginVersion>;

// One plugin. It never has both a canary and a previous version, so a rollback undoes the last change and
// no more, however many hosts and operators ask for it.
struct DeployedPlugin {
  VersionPtr active;
  VersionPtr previous;
  VersionPtr canary;
  int percent = 0;

  // Those that run jobs.
  std::vector<VersionPtr> serving() const {
    return canary ? std::vector{active, canary} : std::vector{active};
  }
  bool provides(std::string_view job) const {
    return active->handler(job) || (canary && canary->handler(job));
  }
  // The version that a rollback would end; null if there is none.
  VersionPtr latest_change() const { return previous ? active : canary; }
  DeployedPlugin promoted() const { return {.active = canary, .previous = active}; }
  DeployedPlugin rolled_back() const { return {.active = previous ? previous : active}; }

  bool operator==(const DeployedPlugin&) const = default;
};

using PluginSet = ByName<DeployedPlugin>;

// One line for each plugin in which the two differ.
std::vector<std::string> describe_changes(const PluginSet& before, const PluginSet& after);

// What the bindings ask of the plugins on these queues, and do not get.
std::vector<std::string> unmet_needs(const Bindings& bindings, const Names& queues, const PluginSet& plugins);

}  // namespace jobdock::runner
