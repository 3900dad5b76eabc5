#include "monitor/host_figures.hpp"

#include <algorithm>

namespace jobdock::runner {

void Activity::add(const Activity& other, double factor) {
  attempts += other.attempts * factor;
  failures += other.failures * factor;
  wait_seconds += other.wait_seconds * factor;
  run_seconds += other.run_seconds * factor;
}

std::vector<JobActivity> ActivityMeter::measure(const Counters& counters, Instant now) {
  while (snapshots_.size() > 1 && snapshots_[1].time <= now - window) snapshots_.pop_front();
  Snapshot& latest = snapshots_.emplace_back(Snapshot{now});
  Snapshot& oldest = snapshots_.front();
  const double seconds = std::max(1.0, std::chrono::duration<double>(now - oldest.time).count());

  std::vector<JobActivity> jobs;
  counters.each_counter([&](const JobLabels& source, const AttemptCounter& counter) {
    Attempts counted;
    counter.add_to(counted);
    Activity growth{static_cast<double>(counted.total()), static_cast<double>(counted.failures()),
                    counted.waits.sum_seconds, counted.runs.sum_seconds};
    latest.totals[&counter] = growth;
    growth.add(oldest.totals[&counter], -1);
    if (growth.attempts > 0) jobs.emplace_back(JobActivity{source}).activity.add(growth, 1 / seconds);
  });
  return jobs;
}

}  // namespace jobdock::runner
