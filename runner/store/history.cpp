#include "store/history.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "model/wire.hpp"
#include "store/monitor_lead.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

constexpr size_t samples_per_script = 20;

HistoryPoints decode_points(std::string_view bytes) {
  HistoryPoints points;
  for (WireReader reader(bytes); !reader.at_end();) {
    HistoryPoint& point = points.emplace_back();
    for (int64_t* field : {&point.time_ms, &point.depth, &point.oldest_ms, &point.sampled_ms, &point.arrived,
                           &point.ended, &point.put_off, &point.failed}) {
      *field = reader.get<6, int64_t>();
    }
  }
  return points;
}

std::string encode_spans() {
  std::string spans;
  for (const HistorySpan& span : history_spans) {
    WireWriter(spans).put_text<1>(span.name).put<4>(span.step.count()).put<2>(points_kept(span));
  }
  return spans;
}

std::string encode_sample(const QueueFigures& queue) {
  const int64_t ended = queue.done + queue.discarded + queue.failed;
  std::string sample;
  WireWriter writer(sample);
  writer.put_text<1>(queue.name);
  for (const int64_t value :
       {queue.depth(), queue.oldest_ms, queue.unfinished() + ended, ended, queue.put_off, queue.failed}) {
    writer.put<6>(value);
  }
  return sample;
}

}  // namespace

QueueFigures inbox_figures(Redis& redis) {
  static const Script script("inbox_figures", Script::Access::read);
  const Reply reply = redis.run(script);
  return {.waiting = reply[0].integer,
          .done = std::max<int64_t>(0, reply[1].integer - reply[2].integer),
          .failed = reply[2].integer};
}

HistoryPoints record_history(Redis& redis, const std::string& leader, int64_t now_ms, Millis elapsed,
                             const std::vector<QueueFigures>& queues) {
  static const Script script("record_history", Script::Access::consume);
  std::vector<Redis::Call> calls;
  for (size_t at = 0; at < queues.size(); ++at) {
    if (at % samples_per_script == 0) {
      calls.push_back({script, {leader, cat(now_ms), cat(elapsed.count()), encode_spans()}});
    }
    calls.back().arguments.push_back(encode_sample(queues[at]));
  }
  std::string points;
  for (const Reply& reply : redis.run_all(std::move(calls))) {
    if (reply.is_nil()) throw LeadLost();
    points += reply.text;
  }
  return decode_points(points);
}

std::vector<HistoryPoints> read_history(Redis& redis, const HistorySpan& span,
                                        const std::vector<std::string>& queues, int64_t count) {
  static const Script script("read_history", Script::Access::read);
  std::vector<Redis::Call> calls;
  for (const std::string& queue : queues)
    calls.push_back({script, {std::string(span.name), queue, cat(count)}});
  std::vector<HistoryPoints> series;
  for (const Reply& reply : redis.run_all(std::move(calls))) series.push_back(decode_points(reply.text));
  return series;
}

}  // namespace jobdock::runner
