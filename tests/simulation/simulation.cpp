#include "simulation/simulation.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "simulation/simulated_host.hpp"

namespace jobdock::simulation {
namespace {

using namespace std::chrono_literals;

// Jobs and faults come for a while. Then all is mended, and every job must end.
constexpr Nanos fault_time = 20s;
constexpr Nanos mending_time = 5min;

class Run {
 public:
  Run(uint32_t seed, PlantedFault planted, const Log& log) : world_(seed, planted, log) {
    // Order is promised only to one worker, and only while no lease is lost.
    const bool keeps_order = world_.one_in(4);
    options_ = {keeps_order ? 1h : Millis(world_.any(500, 3000)), world_.one_in(3) ? Nanos(5ms) : 200us,
                keeps_order};
    hosts_.resize(keeps_order ? 1 : world_.any(1, 3));
    world_.fault_rarity = std::array{0, 20, 200}.at(world_.any(0, 2));
    world_.redis.fences_epochs = planted != PlantedFault::redis_ignores_epochs;
    world_.redis.observer = {
        .notified = [this] { each_host(&SimulatedHost::notify); },
        .acknowledged = [this](const Record& job, const Ack& ack) { world_.guarantees.on_ack(job, ack); },
        .recovered = [this](const Record& job) { world_.guarantees.on_recovery(job); }};
  }

  void play(Result& result) {
    world_.after(Nanos(0), [this] {
      for (HostPtr& host : hosts_) replace(host);
      add_jobs();
      add_fault();
    });
    world_.at(faults_end_, [this] { mend(); });
    while (!is_over()) {
      const World::Event event = world_.advance();
      each_host(&SimulatedHost::enforce_lease);
      event();
      for (HostPtr& host : hosts_) {
        if (host->has_stopped()) replace(host);
      }
      result.jobs = world_.guarantees.jobs();
      ++result.steps;
      world_.guarantees.check_count();
      each_host(&SimulatedHost::check_progress);
      require(world_.now() < faults_end_ + mending_time, "every job ends");
    }
  }

  Millis time() const { return std::chrono::floor<Millis>(world_.now() - faults_end_ + fault_time); }

 private:
  using HostPtr = std::shared_ptr<SimulatedHost>;

  bool is_over() const {
    return world_.now() > faults_end_ && world_.guarantees.have_all_ended() &&
           std::ranges::none_of(hosts_, &SimulatedHost::holds_jobs);
  }

  void each_host(void (SimulatedHost::*call)()) {
    for (const HostPtr& host : hosts_) {
      if (host) (*host.*call)();
    }
  }

  void replace(HostPtr& host) {
    host.reset();
    host = std::make_shared<SimulatedHost>(world_, options_);
    host->start();
  }

  void add_jobs() {
    if (world_.now() >= faults_end_) return;
    for (int count = world_.any(1, world_.one_in(30) ? 600 : 8); count > 0; --count) {
      const std::string job =
          options_.keeps_order ? "Plain"
                               : std::array{"Plain", "Plain", "Keyed", "Batch", "Rare"}.at(world_.any(0, 4));
      // Neighbours often share a key.
      const std::string key = job == "Keyed" ? cat(world_.guarantees.jobs() / 20, "-", world_.any(0, 2)) : "";
      const Millis delay(world_.one_in(10) ? world_.any(1, 2000) : 0);
      const std::string id = world_.guarantees.add_job(key, options_.keeps_order && delay == 0ms);
      world_.redis.enqueue({.id = id, .job = job, .data = cat(R"({"key":")", key, R"("})")}, delay);
    }
    world_.after(world_.up_to(world_.one_in(20) ? 6s : 200ms), [this] { add_jobs(); });
  }

  void add_fault() {
    if (world_.now() >= faults_end_) return;
    world_.after(world_.up_to(1s), [this] { add_fault(); });
    HostPtr& host = hosts_.at(world_.any(0, static_cast<int>(hosts_.size()) - 1));
    switch (world_.any(0, options_.keeps_order ? 3 : 7)) {
      case 0: return host->freeze_for(world_.up_to(4s));
      case 1: return host->cut_off_for(world_.up_to(world_.one_in(3) ? 4s : 50ms));
      case 2: return world_.redis.pause(!world_.redis.paused && world_.one_in(2));
      case 3: return host->reload(options_.keeps_order);
      case 4: return replace(host);
      case 5: return host->drain(world_.up_to(500ms));
      case 6: return host->make_workers_fail_for(world_.up_to(1s));
      default: return world_.redis.scale(world_.any(0, 1) * world_.any(1, 8));
    }
  }

  void mend() {
    world_.fault_rarity = 0;
    world_.redis.pause(false);
    for (const HostPtr& host : hosts_) host->reload(true);
  }

  World world_;
  const Instant faults_end_ = world_.now() + fault_time;
  SimulatedHost::Options options_;
  std::vector<HostPtr> hosts_;
};

}  // namespace

Result simulate(uint32_t seed, PlantedFault planted) {
  constexpr auto above_all_levels = static_cast<Severity>(severity_names.size());
  static const Log silent({.level = above_all_levels});
  Result result;
  Run run(seed, planted, silent);
  try {
    run.play(result);
  } catch (const Violation& violation) {
    result.violation =
        cat("seed ", seed, ", at ", run.time().count(), " ms, step ", result.steps, ": ", violation.what());
  }
  return result;
}

}  // namespace jobdock::simulation
