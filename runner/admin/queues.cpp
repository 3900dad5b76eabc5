#include "admin/queues.hpp"

#include <algorithm>

#include "admin/hosts.hpp"
#include "admin/json_text.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

JsonObject reply_about(const std::string& queue) {
  return JsonObject().text("queue", queue);
}

int64_t take_jobs(Redis& redis, const QueueFigures& queue, const std::string& target,
                  const std::stop_token& stop, const OnProgress& progress) {
  constexpr int64_t between_stop_checks = 10'000;
  const int64_t held = queue.waiting + queue.delayed;
  int64_t total = 0;
  while (total < held) {
    if (progress) progress(total, held);
    if (stop.stop_requested()) {
      throw Outage(cat("the host is stopping, and took only ", plural(total, "job"), " of ", held));
    }
    const int64_t taken = empty_queue(redis, queue.name, target, std::min(held - total, between_stop_checks));
    if (taken == 0) break;
    total += taken;
  }
  return total;
}

}  // namespace

std::vector<QueueView> list_queues(Redis& redis, const Routes& routes) {
  ByName<int64_t> workers;
  for (const HostView& host : list_hosts(redis)) {
    for (const auto& [queue, count] : host.workers) workers[queue] += count;
  }
  std::vector<QueueView> queues;
  for (const QueueFigures& queue : queue_figures(redis, routes.queues)) {
    queues.push_back({queue, workers[queue.name]});
  }
  return queues;
}

QueueFigures find_queue(Redis& redis, const Routes& routes, const std::string& queue) {
  const std::vector<QueueFigures> queues = queue_figures(redis, routes.queues);
  std::vector<std::string_view> names;
  for (const QueueFigures& known : queues) {
    if (known.name == queue) return known;
    names.emplace_back(known.name);
  }
  throw BadInput(unknown_name("queue", queue, names));
}

std::string to_json(const std::vector<QueueView>& queues) {
  return json_array(queues, [](const QueueView& queue) {
    return JsonObject()
        .text("name", queue.name)
        .number("waiting", queue.waiting)
        .number("delayed", queue.delayed)
        .number("retrying", queue.retrying)
        .number("running", queue.running)
        .number("done", queue.done)
        .number("discarded", queue.discarded)
        .number("failed", queue.failed)
        .number("workers", queue.workers)
        .json("scaled_to", queue.scaled_to == 0 ? "null" : cat(queue.scaled_to))
        .flag("paused", queue.paused)
        .number("oldest_ms", queue.oldest_ms)
        .take();
  });
}

QueueChange pause_queue(Redis& redis, const Routes& routes, const std::string& queue) {
  set_paused(redis, find_queue(redis, routes, queue).name, true);
  return {cat("paused ", quote(queue), "; jobs that are running will finish"),
          reply_about(queue).flag("paused", true).take()};
}

QueueChange resume_queue(Redis& redis, const Routes& routes, const std::string& queue) {
  set_paused(redis, find_queue(redis, routes, queue).name, false);
  return {cat("resumed ", quote(queue)), reply_about(queue).flag("paused", false).take()};
}

QueueChange scale_queue(Redis& redis, const Routes& routes, const std::string& queue,
                        std::string_view workers) {
  const int64_t count = parse_integer(workers).value_or(0);
  if (workers != "auto" && (count < 1 || count > max_workers)) {
    throw BadInput(cat("workers must be a number from 1 to ", max_workers, R"(, or "auto", not )",
                       quote(workers), workers == "0" ? "; to stop a queue, pause it" : ""));
  }
  set_workers(redis, find_queue(redis, routes, queue).name, static_cast<int>(count));
  if (count == 0) {
    return {cat(quote(queue), " has the workers that each host's config gives it"),
            reply_about(queue).text("workers", "auto").take()};
  }
  return {cat("scaled ", quote(queue), " to ", plural(count, "worker"), " on each host"),
          reply_about(queue).number("workers", count).take()};
}

QueueChange move_queue(Redis& redis, const Routes& routes, const std::string& queue, const std::string& to,
                       const std::stop_token& stop, const OnProgress& progress) {
  if (!routes.queues.contains(to)) {
    throw BadInput(unknown_name("queue", to, {routes.queues.begin(), routes.queues.end()}));
  }
  if (queue == to) throw BadInput(cat("cannot move ", quote(queue), " to itself; name another queue"));
  const int64_t moved = take_jobs(redis, find_queue(redis, routes, queue), to, stop, progress);
  return {cat("moved ", plural(moved, "job"), " from ", quote(queue), " to ", quote(to)),
          reply_about(queue).text("to", to).number("moved", moved).take()};
}

QueueChange clear_queue(Redis& redis, const Routes& routes, const std::string& queue,
                        const std::stop_token& stop, const OnProgress& progress) {
  const int64_t cleared = take_jobs(redis, find_queue(redis, routes, queue), "", stop, progress);
  return {cat("cleared ", plural(cleared, "job"), " from ", quote(queue)),
          reply_about(queue).number("cleared", cleared).take()};
}

}  // namespace jobdock::runner
