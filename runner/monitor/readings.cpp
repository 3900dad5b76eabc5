#include "monitor/readings.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "store/history.hpp"

namespace jobdock::runner {
namespace {

using RuleKind = AlertRule::Kind;

std::string title_of(const QueueFigures& queue) {
  return queue.name == inbox_name ? "the inbox" : "queue " + quote(queue.name);
}

std::string backlog_of(const QueueFigures& queue) {
  return cat(title_of(queue), " has ", plural(queue.depth(), queue.name == inbox_name ? "message" : "job"),
             " waiting", queue.paused ? ", and is paused" : "");
}

Reading count_against(const AlertRule& rule, int64_t count, std::string text) {
  const auto value = static_cast<double>(count);
  return {.value = value, .breached = value >= rule.threshold, .text = std::move(text)};
}

// The highest depth at about that time, if a host sampled then. An hour ago means give or take a minute, so
// that an hourly batch which comes a little early is no surge.
std::optional<int64_t> depth_before(const QueueSamples& samples, const std::string& queue, Millis ago) {
  const auto is_near = [&](const HistoryPoint& point) {
    const Millis after = Millis(point.time_ms - samples.now_ms) + ago;
    return after > -finest_span.step - ago / 60 && after <= ago / 60;
  };
  if (std::ranges::none_of(samples.history.find(inbox_name)->second, is_near)) return std::nullopt;
  int64_t depth = 0;
  for (const HistoryPoint& point : samples.history.at(queue)) {
    if (is_near(point)) depth = std::max(depth, point.depth);
  }
  return depth;
}

Reading read_surge(const AlertRule& rule, const QueueFigures& queue, const QueueSamples& samples) {
  if (queue.depth() < rule.floor) return {.text = backlog_of(queue)};
  const std::optional<int64_t> before = depth_before(samples, queue.name, rule.window);
  if (!before) return {.text = backlog_of(queue)};
  const double factor =
      static_cast<double>(queue.depth()) / static_cast<double>(std::max<int64_t>(*before, 1));
  return {.value = factor,
          .breached = factor >= rule.threshold,
          .text = cat(backlog_of(queue), "; ", format_duration(rule.window), " ago it had ", *before)};
}

std::optional<Reading> read_queue(const AlertRule& rule, const QueueFigures& queue,
                                  const QueueSamples& samples, const FleetFigures& fleet) {
  const bool is_inbox = queue.name == inbox_name;
  const auto throughput = [&] {
    return Throughput::since(samples.history.at(queue.name), samples.now_ms - rule.window.count());
  };
  const auto lately = [&] { return " in the last " + format_duration(rule.window); };

  if (rule.kind == RuleKind::depth) return count_against(rule, queue.depth(), backlog_of(queue));
  if (rule.kind == RuleKind::surge) return read_surge(rule, queue, samples);
  if (rule.kind == RuleKind::failed) {
    const int64_t failed = throughput().failed;
    return count_against(rule, failed,
                         is_inbox ? cat(plural(failed, "message"), " could not be routed", lately())
                                  : cat(plural(failed, "job"), " failed on ", title_of(queue), lately()));
  }
  if (is_inbox) return std::nullopt;
  if (rule.kind == RuleKind::retrying) {
    return count_against(rule, queue.retrying,
                         cat(title_of(queue), " has ", plural(queue.retrying, "job"), " waiting to retry"));
  }
  if (rule.kind == RuleKind::breaker) {
    const bool is_open = queue.rules.is_breaker_open;
    return count_against(rule, is_open ? 1 : 0,
                         cat("the breaker of ", title_of(queue), is_open ? " is open" : " is closed"));
  }
  if (rule.kind == RuleKind::blocked) {
    const std::string longest =
        cat(", the first for ", decimal(static_cast<double>(queue.rules.blocked_ms) / 1000, 0), "s");
    return count_against(rule, queue.rules.blocked_ms,
                         cat(title_of(queue), " has ", plural(queue.rules.blocked_keys, "key"),
                             " that a failed job blocks", queue.rules.blocked_keys > 0 ? longest : ""));
  }
  if (rule.kind == RuleKind::oldest) {
    const std::string wait = decimal(static_cast<double>(queue.oldest_ms) / 1000, 1);
    return count_against(rule, queue.oldest_ms,
                         queue.oldest_ms == 0
                             ? backlog_of(queue)
                             : cat("the oldest job of ", title_of(queue), " has waited ", wait, "s"));
  }
  if (rule.kind == RuleKind::failure_rate) {
    const Throughput recent = throughput();
    return Reading{
        .value = recent.failure_rate(),
        .breached = recent.attempts() >= rule.floor && recent.failure_rate() >= rule.threshold,
        .text = cat(decimal(recent.failure_rate() * 100, 1), "% of ", plural(recent.attempts(), "attempt"),
                    " failed on ", title_of(queue), lately())};
  }
  const bool served = fleet.workers.contains(queue.name);
  return count_against(rule, served ? 0 : 1, cat(served ? "a" : "no", " host serves ", title_of(queue)));
}

Reading explain(const AlertRule& rule, const HostReading& reading) {
  if (rule.kind == RuleKind::unreachable) return read_server(reading.subject, reading.detail);
  const std::string subject = quote(reading.subject);
  if (rule.kind == RuleKind::dead_letters) {
    Reading found = count_against(rule, reading.value,
                                  cat("the failed store has ", plural(reading.value, "dead letter"),
                                      reading.subject.empty() ? "" : " of queue " + subject));
    found.queue = reading.subject;
    return found;
  }
  const std::string cause = reading.value == 0 ? "" : ": " + reading.detail;
  const std::string lately = " in the last " + format_duration(rule.window);
  if (rule.kind == RuleKind::crashes) {
    return count_against(rule, reading.value,
                         cat("plugin ", subject, " crashed ", plural(reading.value, "time"), lately, cause));
  }
  return count_against(
      rule, reading.value,
      cat("plugin ", subject, reading.value == 0 ? " was not" : " was", " rolled back", lately, cause));
}

Readings merge_host_readings(const std::string& name, const AlertRule& rule, const FleetFigures& fleet) {
  // Each host has crashes of its own, but all see the same database.
  ByName<HostReading> merged;
  for (const HostReading& reading : fleet.readings) {
    if (reading.rule != name) continue;
    const auto [entry, is_first] = merged.emplace(reading.subject, reading);
    if (is_first) continue;
    const int64_t sum = entry->second.value + reading.value;
    if (reading.value > entry->second.value) entry->second = reading;
    if (rule.kind == RuleKind::crashes) entry->second.value = sum;
  }
  const bool needs_database =
      rule.kind == RuleKind::dead_letters || (rule.kind == RuleKind::unreachable && rule.covers("sql"));
  if (merged.empty() && needs_database) return std::nullopt;
  std::vector<Reading> readings;
  for (const auto& [subject, reading] : merged)
    readings.emplace_back(explain(rule, reading)).subject = subject;
  return readings;
}

}  // namespace

Readings read_rule(const std::string& name, const AlertRule& rule, const QueueSamples& samples,
                   const FleetFigures& fleet) {
  if (rule.kind == RuleKind::dead_letters || rule.kind == RuleKind::crashes ||
      rule.kind == RuleKind::rollback || rule.kind == RuleKind::unreachable) {
    return merge_host_readings(name, rule, fleet);
  }
  std::vector<Reading> readings;
  for (const QueueFigures& queue : samples.queues) {
    std::optional<Reading> reading =
        rule.covers(queue.name) ? read_queue(rule, queue, samples, fleet) : std::nullopt;
    if (!reading) continue;
    reading->subject = reading->queue = queue.name;
    readings.push_back(std::move(*reading));
  }
  return readings;
}

std::vector<Reading> read_host_rule(const AlertRule& rule, const Fleet& fleet) {
  std::vector<Reading> readings;
  const auto add = [&](const HostView& host, bool breached, const std::string& text) {
    readings.push_back({.subject = host.name,
                        .value = breached ? 1.0 : 0.0,
                        .breached = breached,
                        .text = clip(cat("host ", quote(host.name), " ", text), 500)});
  };
  if (rule.kind == RuleKind::differs) {
    for (const HostView& host : fleet.live)
      add(host, !host.differs.empty(),
          host.differs.empty() ? "is in step" : "differs: " + join(host.differs, "; "));
    return readings;
  }
  for (const HostView& host : fleet.gone) {
    if (Millis(fleet.now_ms - host.last_seen_ms) <= rule.window)
      add(host, true, "is gone without stopping, and was last seen at " + format_time(host.last_seen_ms));
  }
  return readings;
}

Reading read_server(const std::string& subject, const std::string& error) {
  const std::string server = subject == "redis" ? "Redis" : "SQL";
  if (error.empty()) return {.subject = subject, .text = server + " answers"};
  return {.subject = subject, .value = 1, .breached = true, .text = cat(server, " is unreachable: ", error)};
}

std::vector<HostReading> read_faults(const AlertConfig& alerts, const Counters& counters, Instant now) {
  std::vector<HostReading> readings;
  for (const auto& [name, rule] : alerts.rules) {
    if (rule.kind != RuleKind::crashes && rule.kind != RuleKind::rollback) continue;
    const PluginFaults& faults = rule.kind == RuleKind::crashes ? counters.crashes : counters.rollbacks;
    for (const auto& [plugin, tally] : faults.tally(now - rule.window)) {
      readings.push_back({name, plugin, tally.recent, clip(tally.last_cause, 300)});
    }
  }
  return readings;
}

}  // namespace jobdock::runner
