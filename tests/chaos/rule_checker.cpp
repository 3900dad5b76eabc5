#include "chaos/rule_checker.hpp"

#include <algorithm>
#include <map>
#include <queue>

#include "chaos/plan.hpp"

namespace jobdock::chaos {
namespace {

// Of a run that was cut short, only the start is known.
Clock::time_point end_of(const Run& run) {
  return run.ending == Ending::cut_short ? run.started : run.ended;
}

bool is_brought_back(const History& history, const Run& earlier, const Run& later) {
  return std::ranges::any_of(history.restores, [&](const Restore& restore) {
    return restore.held.contains(earlier.job) && later.started <= restore.mended &&
           end_of(earlier) >= restore.killed;
  });
}

// Each job's first run against the last of the job before it.
void check_order(const History& history, Verdict& verdict) {
  for (size_t next = 1; next < history.runs.size(); ++next) {
    const Run& earlier = history.runs[next - 1];
    const Run& later = history.runs[next];
    if (earlier.job + 1 != later.job || !is_ordered(kind_of(earlier.job)) || !is_ordered(kind_of(later.job)))
      continue;
    if (later.started < end_of(earlier) && !is_brought_back(history, earlier, later))
      verdict.out_of_order.push_back(later.job);
  }
}

void check_limit(const History& history, std::vector<const Run*> runs, size_t limit, Verdict& verdict) {
  std::ranges::sort(runs, {}, &Run::started);
  std::priority_queue<Clock::time_point, std::vector<Clock::time_point>, std::greater<>> ends;
  for (const Run* run : runs) {
    while (!ends.empty() && ends.top() <= run->started) ends.pop();
    const auto is_unsettled = [&](const Restore& restore) {
      return run->started >= restore.killed && run->started <= restore.mended;
    };
    if (ends.size() >= limit && std::ranges::none_of(history.restores, is_unsettled))
      verdict.over_a_limit.push_back(run->job);
    ends.push(end_of(*run));
  }
}

}  // namespace

void check_rules(const History& history, Verdict& verdict) {
  verdict.leftovers = history.leftovers;
  check_order(history, verdict);
  std::vector<const Run*> ordered;
  std::map<int64_t, std::vector<const Run*>> by_key;
  for (const Run& run : history.runs) {
    const Kind kind = kind_of(run.job);
    if (is_ordered(kind)) ordered.push_back(&run);
    if (kind == Kind::limited_by_key || kind == Kind::cancels) by_key[run.job / cycle].push_back(&run);
    if (kind == Kind::cancelled) verdict.not_cancelled.push_back(run.job);
  }
  check_limit(history, std::move(ordered), ordered_concurrency, verdict);
  for (auto& [key, runs] : by_key) check_limit(history, std::move(runs), concurrency_per_key, verdict);
}

}  // namespace jobdock::chaos
