// Moves a plugin between the builds that this host has loaded: by a command, as other hosts have decided, or
// by how a canary does.
#pragma once

#include <optional>
#include <string>

#include "deploy/deploy.hpp"
#include "deploy/known_decisions.hpp"
#include "deploy/plan_switcher.hpp"
#include "model/counters.hpp"
#include "system/log.hpp"

namespace jobdock::runner {

// One thread at a time may use it.
class Rollouts {
 public:
  struct Step {
    Deploy deploy;
    DeployReport report;
  };

  // A host goes on standing by for `grace` after the last host with another version has gone.
  Rollouts(Redis& redis, PlanSwitcher& switcher, KnownDecisions& decisions, PluginFaults& rollbacks,
           Millis grace, const Log& log)
      : redis_(redis),
        switcher_(switcher),
        decisions_(decisions),
        rollbacks_(rollbacks),
        grace_(grace),
        log_(log) {}

  // Both leave alone a host whose newest build is not the deploy's.
  DeployReport promote(const Deploy& deploy);
  DeployReport roll_back(const Deploy& deploy);

  // Each makes the change that is due for a plugin, if one is. The first needs no Redis; the second throws
  // Outage.
  std::optional<Step> judge(const std::string& plugin);
  std::optional<Step> follow(const std::string& plugin);

 private:
  std::optional<Step> follow_canary(const DeployedPlugin& deployed, const Decision& decision);
  std::optional<Step> follow_standby(const DeployedPlugin& deployed, const Decision& decision);
  Step roll_back_canary(const DeployedPlugin& deployed, const std::string& fault);
  Step promote_unasked(const DeployedPlugin& deployed, const std::string& reason);
  DeployReport change(const std::string& plugin, const DeployedPlugin& deployed);
  Names queues_of(const PluginVersion& build) const;

  Redis& redis_;
  PlanSwitcher& switcher_;
  KnownDecisions& decisions_;
  PluginFaults& rollbacks_;
  const Millis grace_;
  const Log& log_;
  ByName<Instant> unserved_since_;  // by plugin: since no other host could take the jobs of its only build
  Names refused_;                   // the decisions that this host has tried in vain to follow
};

}  // namespace jobdock::runner
