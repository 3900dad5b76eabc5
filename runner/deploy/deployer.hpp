// Starts, reloads, promotes and rolls back: every change to what a host runs.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "config/loader.hpp"
#include "deploy/plan_switcher.hpp"
#include "deploy/routes_publisher.hpp"
#include "model/counters.hpp"
#include "store/deploys.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

// What one host did for one command.
struct DeployReport {
  std::vector<std::string> changes;
  std::vector<std::string> refusals;
  std::vector<std::string> notes;
};

// The last of each kind, for whoever was not there to see it.
struct RecentDeploys {
  struct Entry {
    std::chrono::system_clock::time_point at;
    DeployReport report;
  };

  std::optional<Entry> reload;
  std::optional<Entry> rollback;
};

// Thread-safe. Changes are made one at a time, and throw Cancelled after stop().
class Deployer {
 public:
  // A file that does not serve, and why.
  struct Refusal {
    std::shared_ptr<const PluginCopy> copy;  // null if it cannot be read
    std::string error;
  };

  Deployer(const Config& config, Redis& redis, PlanSwitcher& switcher, RoutesPublisher& publisher,
           PluginFaults& rollbacks, const Log& log);

  // Serves what it can, and logs the rest. Throws if Redis is down, or the machine cannot load plugins now.
  void start();
  DeployReport reload(int canary_percent);
  DeployReport promote(const std::string& plugin);
  DeployReport roll_back(const std::string& plugin);
  // Call it often. It judges canaries, follows other hosts' rollbacks, tries again to load the plugins
  // that never have, and serves removed queues until they are empty. Returns whether that changed anything;
  // throws Outage.
  bool maintain();
  void stop() { stopping_ = true; }

  ByName<Refusal> refused() const;
  RecentDeploys recent() const;
  std::vector<std::filesystem::path> plugin_folders() const;

 private:
  std::unique_lock<std::mutex> take_turn();
  void switch_to_files(int canary_percent, DeployReport& report);
  std::optional<WorkFolder> read_setup_file(DeployReport& report);
  std::shared_ptr<const Bindings> read_bindings_files(DeployReport& report);
  std::vector<std::string> stranded_queues(const Bindings& next);
  bool follow_removed_queues();
  void warn_of_unserved_queues();
  std::function<void(Proposal&)> edit_for(const Scan& scan, int canary_percent, DeployReport& report) const;
  ChangeResult make(PlanChange change);
  void save_plugins();
  void note_refusals(const Scan& scan, const ChangeResult& result, DeployReport& report);
  DeployReport undo(const std::string& plugin, const std::string& reason);
  bool sync_rejections();
  bool retry_refused();
  void log_report(std::string_view message, const DeployReport& report) const;

  const Config& config_;
  Redis& redis_;
  PlanSwitcher& switcher_;
  RoutesPublisher& publisher_;
  PluginFaults& rollbacks_;
  const Log& log_;

  std::mutex turn_;
  std::atomic<int> waiting_ = 0;
  std::atomic<bool> stopping_ = false;
  Catalog catalog_;
  Rejections rejections_;
  Rejections unshared_;                 // those that Redis has not heard of yet
  ByName<QueueConfig> removed_queues_;  // all that this host has heard of, with jobs or without
  bool are_plugins_saved_ = true;
  OutageTracker saving_{log_, "recording the plugins in use for the next start"};
  Instant next_sync_;
  Instant next_retry_;
  Millis retry_pause_{0};

  mutable std::mutex mutex_;  // for those below, which change only during a turn
  ByName<Refusal> refused_;
  RecentDeploys recent_;
  std::vector<std::filesystem::path> plugin_folders_;
};

}  // namespace jobdock::runner
