// The processes that run one version of a plugin, with one set of settings, for one queue.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "pool/crew_process.hpp"
#include "system/trouble.hpp"

namespace jobdock::runner {

// A change to any of these takes new processes.
struct Recipe {
  VersionPtr version;
  std::vector<Hello::Setting> settings;
  bool isolate = false;
  WorkFolder folder;

  bool operator==(const Recipe&) const = default;
};

class Crew {
 public:
  Crew(const PoolSite& site, Recipe recipe);

  const Recipe& recipe() const { return recipe_; }
  // A crew has no process until it is started, so a plugin costs nothing on a queue that never gets its jobs.
  void start(Instant now);
  bool is_started() const { return started_; }
  // Its processes end once their jobs have.
  void disband();
  bool is_disbanded() const { return disbanded_; }
  bool is_gone() const { return disbanded_ && regulars_.empty() && solos_.empty(); }

  void watch(Poller& poller) const;
  void update(const Poller& poller, Instant now, Returns& returns);
  // Starts and retires processes, until they suit that many workers. `max_memory` may be 0.
  void maintain(int workers, int64_t max_memory, Instant now);

  // Whether all of its processes have loaded.
  bool is_complete() const { return complete_; }
  // Why the last process failed to start; empty once one has.
  const std::string& error() const { return error_; }
  // Whether that was for want of descriptors, memory or the like, and so no fault of the plugin's.
  bool lacks_resources() const { return lacks_resources_; }
  // False while its processes fail to start, or take long to: jobs should not wait for it then.
  bool is_available(Instant now) const { return now < unavailable_at_; }

  // Null if there is none yet. With `alone`, it is the only lane of its process.
  Lane* free_lane(bool alone, Instant now);
  int busy_lanes() const;
  void take_back(Returns& returns);
  void kill_busy(std::string_view reason);
  void list_tokens(std::vector<Token>& tokens) const;

 private:
  using Processes = std::list<CrewProcess>;

  // Returns whether it has.
  bool spawn(Processes& processes, int lanes, Instant now);
  void note_ending(const CrewProcess& process, Instant now);
  void back_off(std::string error, bool lacks_resources, Instant now);
  void retire_spent(int64_t max_memory, Instant now);

  const PoolSite& site_;
  Recipe recipe_;
  Processes regulars_;
  Processes solos_;  // for jobs that must run alone; started on demand

  bool started_ = false;
  bool disbanded_ = false;
  bool complete_ = false;
  bool has_new_runs_ = false;
  Instant unavailable_at_ = never;
  std::string error_;
  bool lacks_resources_ = false;
  bool lacks_solo_ = false;  // one has failed to start, and none has loaded since
  Trouble trouble_;
  Instant next_spawn_;
  Instant spawn_wanted_at_ = never;
};

}  // namespace jobdock::runner
