#include "monitor/sampler.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "monitor/codec.hpp"

namespace jobdock::runner {
namespace {

void put_latest(HistoryPoints& points, const HistoryPoint& point) {
  if (!points.empty() && points.back().time_ms == point.time_ms) points.pop_back();
  points.push_back(point);
  if (std::ssize(points) > points_kept(finest_span)) points.erase(points.begin());
}

}  // namespace

const QueueSamples& Sampler::take(const LeadTurn& turn, const Names& declared) {
  std::vector<QueueFigures> queues = queue_figures(redis_, declared);
  queues.insert(queues.begin(), inbox_figures(redis_));
  follow(queues);

  std::vector<QueueFigures> active;
  std::ranges::remove_copy_if(queues, std::back_inserter(active),
                              [this](const QueueFigures& queue) { return is_at_rest(queue); });
  const Millis elapsed = turn.follows_a_gap() ? Millis(0) : turn.elapsed;
  const HistoryPoints latest = record_history(redis_, leader_, turn.now_ms, elapsed, active);
  for (size_t at = 0; at < active.size(); ++at) put_latest(samples_.history[active[at].name], latest.at(at));

  measure_slopes(turn, queues);
  samples_.now_ms = turn.now_ms;
  samples_.queues = std::move(queues);
  return samples_;
}

// What a queue did before it was empty, paused or resumed says nothing of what it does since.
void Sampler::measure_slopes(const LeadTurn& turn, const std::vector<QueueFigures>& queues) {
  const bool had_any = !slopes_.empty();
  ByName<DepthSlope> before = std::exchange(slopes_, {});
  if (turn.follows_a_gap()) before.clear();
  DepthSlopes measured{turn.now_ms};
  for (const QueueFigures& queue : queues) {
    if (queue.name == inbox_name || queue.depth() == 0) continue;
    DepthSlope& slope = slopes_[queue.name];
    const QueueFigures* last = last_sample(queue.name);
    if (last != nullptr && last->paused == queue.paused) slope = std::move(before[queue.name]);
    slope.add(turn.now_ms, queue.depth());
    if (const std::optional<double> rate = slope.per_second()) measured.queues[queue.name] = *rate;
  }
  if (had_any) save_slopes(redis_, leader_, encode_slopes(measured));
}

const QueueFigures* Sampler::last_sample(const std::string& queue) const {
  const auto found = std::ranges::lower_bound(samples_.queues, queue, {}, &QueueFigures::name);
  return found != samples_.queues.end() && found->name == queue ? &*found : nullptr;
}

// Such a queue gets no point, so a sleeping host writes the same however many queues it has.
bool Sampler::is_at_rest(const QueueFigures& queue) const {
  const QueueFigures* last = last_sample(queue.name);
  return queue.name != inbox_name && queue.depth() == 0 && last != nullptr && *last == queue;
}

// Keeps a copy of each queue's last hour, so that the rules need not read it from Redis at every turn.
void Sampler::follow(const std::vector<QueueFigures>& queues) {
  std::erase_if(samples_.history, [&](const auto& entry) {
    return !std::ranges::binary_search(queues, entry.first, {}, &QueueFigures::name);
  });
  std::vector<std::string> unknown;
  for (const QueueFigures& queue : queues) {
    if (!samples_.history.contains(queue.name)) unknown.push_back(queue.name);
  }
  if (unknown.empty()) return;
  std::vector<HistoryPoints> series = read_history(redis_, finest_span, unknown, points_kept(finest_span));
  for (size_t at = 0; at < unknown.size(); ++at) samples_.history[unknown[at]] = std::move(series[at]);
}

}  // namespace jobdock::runner
