// Takes a host's deploys one at a time, and sees that each is recorded and outlasts a restart.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "deploy/reloader.hpp"
#include "deploy/rollouts.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

// The last of each kind, for whoever was not there to see it.
struct RecentDeploys {
  struct Entry {
    int64_t at_ms = 0;
    DeployReport report;
  };

  std::optional<Entry> reload;
  std::optional<Entry> rollback;
};

// Thread-safe. Changes throw Cancelled once the switcher has stopped.
class Deployer {
 public:
  // Puts the host's description, decisions and routes in Redis, if it answers.
  using Announce = std::function<void()>;

  Deployer(const Config& config, Redis& redis, PlanSwitcher& switcher, RoutesPublisher& publisher,
           KnownDecisions& decisions, PluginFaults& rollbacks, Announce announce, const Log& log);

  // Call it before the first heartbeat, which may put this host's routes in force. Throws Outage, or
  // ConfigError if they cannot come into force.
  void note_new_routes(const Routes& routes);
  // Throws if Redis is down, or the machine cannot load plugins now.
  void start();

  // A reload, a promotion or a rollback. One that names no build means the plugin's newest change on any
  // host.
  DeployReport carry_out(Deploy deploy);

  // Call it often. It judges canaries, follows what other hosts have decided, tries again to load the plugins
  // that never have, and serves removed queues. Throws Outage.
  void maintain();

  const Reloader& files() const { return reloader_; }
  RecentDeploys recent() const;

 private:
  std::unique_lock<std::mutex> take_turn();
  DeployReport change_plugin(Deploy& deploy);
  void take_steps(std::optional<Rollouts::Step> (Rollouts::*due_step)(const std::string&));
  void conclude(const Deploy& deploy, const DeployReport& report);
  void send_records();
  void save();

  Redis& redis_;
  PlanSwitcher& switcher_;
  RoutesPublisher& publisher_;
  KnownDecisions& decisions_;
  const Announce announce_;
  const Log& log_;

  std::mutex turn_;
  std::atomic<int> waiting_ = 0;
  Catalog catalog_;
  Reloader reloader_;
  Rollouts rollouts_;
  DeployReport start_report_;
  std::deque<Rollouts::Step> unrecorded_;
  RecordReceipt last_record_;
  std::optional<PluginSet> saved_plugins_;
  OutageTracker saving_{log_, "recording the plugins in use for the next start"};
  Instant next_upkeep_;

  mutable std::mutex mutex_;
  RecentDeploys recent_;
};

}  // namespace jobdock::runner
