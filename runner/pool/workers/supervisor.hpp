// The workers of one queue, by plugin, and which of them run each job under the current plan.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "pool/workers/autoscaler.hpp"
#include "pool/workers/plugin_workers.hpp"

namespace jobdock::runner {

class Supervisor {
 public:
  explicit Supervisor(const PoolContext& context) : context_(context) {}

  // Starts the processes that the plan needs, beside those that serve. It replaces any earlier preparation.
  void prepare(PoolPlan plan, Instant now);
  // Once they have all loaded or failed: why each plugin failed that did.
  std::optional<ByName<std::string>> preparation() const;
  // Sends all jobs that start from now on by the prepared plan.
  void commit();
  void retire();

  bool has_plan() const { return plan_.bindings != nullptr; }
  const Bindings& bindings() const { return *plan_.bindings; }
  // Why some of its jobs have no process to run in; empty if all have.
  std::string stall_reason(Instant now) const;
  const QueueConfig& config() const { return config_; }
  // From `queue scale`; 0 leaves it to the config.
  void scale(int workers) { scaled_to_ = std::min(workers, max_workers); }
  int workers() const { return scaled_to_ > 0 ? scaled_to_ : autoscaler_.workers(); }
  Autoscaler& autoscaler() { return autoscaler_; }
  const Autoscaler& autoscaler() const { return autoscaler_; }

  // Gives the job its kind and version, unless it has them from this plan and they can still run it.
  // Returns false if none can.
  bool choose_handler(HeldJob& job, Instant now);
  // The names of the jobs that it can run.
  std::vector<std::string_view> runnable(Instant now) const;

  void prepare_wait(Poller& poller) const;
  void update(const Poller& poller, Instant now, ReturnedJobs& returned);
  void maintain(Instant now);
  int busy_workers() const;
  bool has_processes() const { return !groups_.empty(); }
  void each_slot(const std::function<void(WorkerSlot&)>& visit);
  void kill_busy(std::string_view reason);

 private:
  PluginWorkers& group_for(const VersionPtr& version, const PoolPlan& plan);
  bool is_in_use(const std::string& plugin) const;
  void retire_unlisted();

  const PoolContext& context_;
  std::list<PluginWorkers> groups_;
  int scaled_to_ = 0;
  Autoscaler autoscaler_;

  PoolPlan plan_;
  QueueConfig config_;
  std::vector<PluginWorkers*> serving_;
  ByName<std::shared_ptr<JobKind>> kinds_;

  PoolPlan next_plan_;
  std::vector<PluginWorkers*> next_groups_;
};

}  // namespace jobdock::runner
