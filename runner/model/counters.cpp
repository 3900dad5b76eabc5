#include "model/counters.hpp"

#include <algorithm>
#include <utility>

namespace jobdock::runner {
namespace {

template <class Number>
void add_shared(Number& sum, Number& shared) {
  sum += std::atomic_ref<Number>(shared).load(std::memory_order_relaxed);
}

void add_shared(Histogram& sum, Histogram& shared) {
  for (size_t at = 0; at < sum.buckets.size(); ++at) add_shared(sum.buckets[at], shared.buckets[at]);
  add_shared(sum.sum_seconds, shared.sum_seconds);
}

}  // namespace

void AttemptCounter::add_to(Attempts& total) const {
  for (size_t at = 0; at < total.results.size(); ++at) add_shared(total.results[at], counted_.results[at]);
  add_shared(total.waits, counted_.waits);
  add_shared(total.runs, counted_.runs);
}

void PluginFaults::add(const std::string& plugin, std::string cause) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[plugin];
  ++entry.tally.total;
  entry.tally.last_cause = std::move(cause);
  entry.times.push_back(Clock::now());
  if (std::ssize(entry.times) > max_recent) entry.times.pop_front();
}

ByName<PluginFaults::Tally> PluginFaults::tally(Instant recent_from) const {
  const std::scoped_lock lock(mutex_);
  ByName<Tally> tallies;
  for (const auto& [plugin, entry] : entries_) {
    Tally& tally = tallies[plugin] = entry.tally;
    tally.recent = entry.times.end() - std::ranges::lower_bound(entry.times, recent_from);
  }
  return tallies;
}

bool HandlerMetrics::add(const Labels& labels, std::string_view name, Kind kind, uint64_t amount) {
  const std::scoped_lock lock(mutex_);
  OfJob& job = all_[std::string(labels.queue)][std::string(labels.job)];
  if (job.figures.size() == max_names && !job.figures.contains(name)) {
    // So a build that used up the names does not keep its correction out.
    const auto older = std::ranges::find_if(
        job.figures, [&](const auto& entry) { return entry.second.build != labels.build; });
    if (older == job.figures.end()) {
      ++job.dropped;
      return std::exchange(job.warned_build, labels.build) != labels.build;
    }
    job.figures.erase(older);
  }

  Figure& figure = job.figures[std::string(name)];
  figure.build = labels.build;
  if (kind == Kind::count) {
    figure.count = figure.count.value_or(0) + static_cast<double>(amount);
  } else {
    const double seconds = static_cast<double>(amount) / 1e9;
    Histogram& timings = figure.timings ? *figure.timings : figure.timings.emplace();
    ++timings.buckets[Histogram::bucket_of(seconds)];
    timings.sum_seconds += seconds;
  }
  return false;
}

HandlerMetrics::All HandlerMetrics::all() const {
  const std::scoped_lock lock(mutex_);
  return all_;
}

AttemptCounter& Counters::of(const JobLabels& labels) {
  const std::scoped_lock lock(mutex_);
  return counters_[labels];
}

void Counters::each_counter(const Visit& visit) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [labels, counter] : counters_) visit(labels, counter);
}

}  // namespace jobdock::runner
