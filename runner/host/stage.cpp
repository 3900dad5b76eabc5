#include "host/stage.hpp"

#include "model/text.hpp"

namespace jobdock::runner {

void Stage::recall(Lineup lineup) {
  const std::scoped_lock lock(mutex_);
  plan_.lineup = std::move(lineup);
}

Switched Stage::make(const Switch& change) {
  const PoolPlan before = plan();
  PoolPlan next{.bindings = change.bindings,
                .folder = change.folder.value_or(before.folder),
                .removed_queues = change.removed_queues.value_or(before.removed_queues)};
  // A job may have reached a removed queue since it was seen to be empty.
  for (const auto& [queue, config] : before.removed_queues) {
    if (next.removed_queues.contains(queue) || next.bindings->queues.contains(queue)) continue;
    if (pools_.end_if_idle(queue)) {
      const std::scoped_lock lock(mutex_);
      plan_.removed_queues.erase(queue);
    } else {
      next.removed_queues[queue] = config;
    }
  }
  Names queues = change.bindings->routes.queues;
  for (const auto& [queue, config] : next.removed_queues) queues.insert(queue);
  if (!only_queues_.empty())
    std::erase_if(queues, [&](const std::string& queue) { return !only_queues_.contains(queue); });

  const ProbeTerms terms{*change.bindings, next.folder.path(), change.given_up};
  Proposal proposal(before.lineup, terms, change.may_drop_jobs ? Names() : queues);
  change.edit(proposal);
  proposal.examine(before.bindings.get());

  // A plugin that loaded alone can still fail with all of a pool's workers. Its change is then taken back,
  // and the rest is prepared again.
  Switched result;
  for (bool is_prepared = false;;) {
    result.refusals = proposal.refusals();
    result.unmet = unmet_needs(*change.bindings, queues, proposal.lineup());
    for (const auto& [name, reason] : proposal.complaints()) {
      result.unmet.push_back(cat("plugin ", quote(name), " does not start: ", reason));
    }
    if (change.all_needs_met && !result.unmet.empty()) return result;
    if (is_prepared) break;

    next.lineup = proposal.lineup();
    for (const auto& [name, reason] : pools_.prepare(next, queues)) proposal.object(name, reason);
    is_prepared = proposal.lineup() == next.lineup;
  }

  // A canary and the old version are compared over the same time.
  for (const auto& [name, rollout] : proposal.lineup()) {
    if (rollout.canary && rollout.canary->score.runs() == 0) rollout.active->score.reset();
  }
  pools_.commit();
  result.committed = true;
  result.changes = describe_changes(before.lineup, proposal.lineup());
  const std::scoped_lock lock(mutex_);
  plan_ = std::move(next);
  return result;
}

PoolPlan Stage::plan() const {
  const std::scoped_lock lock(mutex_);
  return plan_;
}

}  // namespace jobdock::runner
