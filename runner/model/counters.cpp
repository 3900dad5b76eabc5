#include "model/counters.hpp"

#include <algorithm>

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

AttemptCounter& Counters::of(const JobSource& source) {
  const std::scoped_lock lock(mutex_);
  return sources_[source];
}

void Counters::each_source(const Visit& visit) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [source, counter] : sources_) visit(source, counter);
}

}  // namespace jobdock::runner
