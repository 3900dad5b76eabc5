#include "admin/history.hpp"

#include <algorithm>

#include "admin/queues.hpp"
#include "model/text.hpp"
#include "store/history.hpp"
#include "store/monitor_lead.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

const HistorySpan& find_span(const std::string& name) {
  std::vector<std::string_view> names;
  for (const HistorySpan& span : history_spans) {
    if (name.empty() || span.name == name) return span;
    names.push_back(span.name);
  }
  throw BadInput(unknown_name("span", name, names));
}

// Gives a queue a point for each of the inbox's: where it has none, it was at rest.
HistoryPoints aligned(const HistoryPoints& points, const HistoryPoints& inbox) {
  HistoryPoints filled;
  for (const HistoryPoint& step : inbox) {
    const auto found = std::ranges::lower_bound(points, step.time_ms, {}, &HistoryPoint::time_ms);
    const bool has_point = found != points.end() && found->time_ms == step.time_ms;
    filled.emplace_back(has_point ? *found : HistoryPoint()).sampled_ms = step.sampled_ms;
  }
  return filled;
}

JsonObject& add_columns(JsonObject& series, const HistoryPoints& points) {
  const auto rates = [&](double (Throughput::*rate)() const) {
    return json_array(points, [&](const HistoryPoint& point) {
      Throughput throughput;
      throughput.add(point);
      return decimal((throughput.*rate)());
    });
  };
  return series.json("depth", json_array(points, [](const HistoryPoint& point) { return cat(point.depth); }))
      .json("rate_in", rates(&Throughput::rate_in))
      .json("rate_out", rates(&Throughput::rate_out))
      .json("failure_rate", rates(&Throughput::failure_rate));
}

}  // namespace

void write_history_json(Redis& redis, const Routes& routes, const HistoryQuery& query,
                        const TextSink& write) {
  const HistorySpan& span = find_span(query.span);
  std::vector<std::string> names{std::string(inbox_name)};
  if (query.queue.empty()) {
    for (const QueueFigures& queue : queue_figures(redis, routes.queues)) names.push_back(queue.name);
  } else {
    names.push_back(find_queue(redis, routes, query.queue).name);
  }

  const int64_t now_ms = read_clock_ms(redis);
  const int64_t from_ms = std::clamp(query.since_ms.value_or(0), now_ms - span.length.count(), now_ms);
  // The two more are the step that has begun, and one that may begin meanwhile.
  std::vector<HistoryPoints> series =
      read_history(redis, span, names, Millis(now_ms - from_ms) / span.step + 2);
  HistoryPoints& inbox = series.front();
  std::erase_if(inbox, [&](const HistoryPoint& point) { return point.time_ms < from_ms; });

  JsonObject columns;
  write(cat(R"({"span":)", json_string(span.name), R"(,"step_ms":)", span.step.count(), R"(,"from_ms":)",
            now_ms - span.length.count(), R"(,"now_ms":)", now_ms, R"(,"times":)",
            json_array(inbox, [](const HistoryPoint& point) { return cat(point.time_ms); }), R"(,"inbox":)",
            add_columns(columns, inbox).take(), R"(,"queues":[)"));
  for (size_t at = 1; at < names.size(); ++at) {
    const HistoryPoints points = aligned(series[at], inbox);
    add_columns(columns.text("name", names[at]), points)
        .json("oldest_ms",
              json_array(points, [](const HistoryPoint& point) { return cat(point.oldest_ms); }));
    write(cat(at > 1 ? "," : "", columns.take()));
  }
  write("]}");
}

}  // namespace jobdock::runner
