#include "admin/rates.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "admin/json_text.hpp"
#include "model/text.hpp"
#include "monitor/codec.hpp"
#include "store/monitor_lead.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::string_view, 6> trend_names{"paused",   "no_host", "keeping_up",
                                                      "draining", "steady",  "growing"};
// A queue that keeps up often holds a few jobs that have just arrived, and they are no backlog.
constexpr Millis least_backlog_wait = 1s;
// Longer than a change of leader takes.
constexpr Millis slopes_last = 5s;

// For a backlog that the leader has no slope of: it has only just seen it, or is of an older
// release. The history's steps are long, so this is right only some ten seconds after a change.
double slope_of_history(const HistoryPoints& points, int64_t depth, int64_t now_ms) {
  const int64_t step_ms = finest_span.step.count();
  const int64_t then_ms = (now_ms / step_ms - 1) * step_ms;
  const auto point = std::ranges::find(points, then_ms, &HistoryPoint::time_ms);
  if (point == points.end()) return 0;
  // A point has its step's peak, which is at the start of a fall and at the end of a rise.
  const int64_t since_ms = now_ms - then_ms - (depth > point->depth ? step_ms - 1000 : 0);
  return static_cast<double>(depth - point->depth) * 1000 / static_cast<double>(since_ms);
}

JsonObject& add_flow(JsonObject& object, const QueueRates& queue) {
  return object.number("depth", queue.figures.depth())
      .json("rate_in", decimal(queue.throughput.rate_in()))
      .json("rate_out", decimal(queue.throughput.rate_out()))
      .json("failure_rate", decimal(queue.throughput.failure_rate()));
}

JsonObject& add_activity(JsonObject& object, const Activity& activity) {
  return object.json("rate", decimal(activity.attempts))
      .json("failure_rate", decimal(activity.failure_rate()))
      .json("mean_wait_ms", decimal(activity.mean_wait_ms()))
      .json("mean_run_ms", decimal(activity.mean_run_ms()));
}

std::string job_json(const std::pair<const std::string, Activity>& job) {
  return add_activity(JsonObject().text("name", job.first), job.second).take();
}

std::string activity_json(const std::pair<const JobLabels, Activity>& listener) {
  const JobLabels& labels = listener.first;
  JsonObject object;
  object.text("event", labels.event).text("name", labels.listener);
  return add_activity(object.text("queue", labels.queue).text("job", labels.job), listener.second).take();
}

std::string queue_json(const QueueRates& queue) {
  const std::optional<int64_t> drain_ms = queue.drain_ms();
  return add_flow(JsonObject().text("name", queue.figures.name), queue)
      .number("oldest_ms", queue.figures.oldest_ms)
      .number("retrying", queue.figures.retrying)
      .json("depth_rate", decimal(queue.depth_rate))
      .text("trend", trend_names.at(static_cast<size_t>(queue.trend())))
      .json("drain_ms", drain_ms ? cat(*drain_ms) : "null")
      .json("jobs", json_array(queue.jobs, job_json))
      .take();
}

}  // namespace

QueueRates::Trend QueueRates::trend() const {
  if (figures.paused) return Trend::paused;
  if (workers == 0) return Trend::no_host;
  if (Millis(figures.oldest_ms) < least_backlog_wait) return Trend::keeping_up;
  if (depth_rate == 0) return Trend::steady;
  return depth_rate < 0 ? Trend::draining : Trend::growing;
}

std::optional<int64_t> QueueRates::drain_ms() const {
  if (figures.depth() == 0) return 0;
  if (figures.paused || workers == 0 || depth_rate >= 0) return std::nullopt;
  return std::llround(static_cast<double>(figures.depth()) * 1000 / -depth_rate);
}

Rates read_rates(Redis& redis, const Routes& routes) {
  const std::vector<QueueFigures> queues = queue_figures(redis, routes.queues);
  std::vector<std::string> names{std::string(inbox_name)};
  for (const QueueFigures& queue : queues) names.push_back(queue.name);
  DepthSlopes slopes = read_slopes(redis);
  const int64_t now_ms = read_clock_ms(redis);
  if (std::chrono::abs(Millis(now_ms - slopes.time_ms)) > slopes_last) slopes.queues.clear();
  const int64_t from_ms = now_ms - ActivityMeter::window.count();
  const std::vector<HistoryPoints> series =
      read_history(redis, finest_span, names, ActivityMeter::window / finest_span.step + 2);

  FleetFigures fleet = read_fleet_figures(redis);
  Rates rates{.inbox{inbox_figures(redis), Throughput::since(series.front(), from_ms)}, .hosts = fleet.hosts};
  ByName<ByName<Activity>> jobs;
  for (const auto& [labels, activity] : fleet.jobs) {
    jobs[labels.queue][labels.job].add(activity);
    if (!labels.listener.empty()) rates.listeners[labels].add(activity);
  }
  for (size_t at = 1; const QueueFigures& queue : queues) {
    const HistoryPoints& points = series[at++];
    Throughput throughput = Throughput::since(points, from_ms);
    throughput.sampled_ms = rates.inbox.throughput.sampled_ms;
    const auto slope = slopes.queues.find(queue.name);
    const double depth_rate =
        slope != slopes.queues.end() ? slope->second : slope_of_history(points, queue.depth(), now_ms);
    rates.queues.push_back(
        {queue, throughput, fleet.workers[queue.name], std::move(jobs[queue.name]), depth_rate});
  }
  return rates;
}

std::string to_json(const Rates& rates) {
  JsonObject inbox;
  return JsonObject()
      .number("hosts", rates.hosts)
      .json("inbox", add_flow(inbox, rates.inbox).take())
      .json("queues", json_array(rates.queues, queue_json))
      .json("listeners", json_array(rates.listeners, activity_json))
      .take();
}

}  // namespace jobdock::runner
