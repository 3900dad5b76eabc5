#include "intake/routing.hpp"

#include <Poco/Checksum.h>

#include <algorithm>
#include <optional>

#include <forward_list>
#include "model/json.hpp"
#include "model/json_scan.hpp"
#include "model/text.hpp"
#include "store/job_fields.hpp"

namespace jobdock::runner {
namespace {

// Of messages that are sent together. Redis cannot refuse a part of them, so they may pass its maxmemory by
// this.
constexpr size_t max_sent_jobs = 100'000;
constexpr size_t max_sent_bytes = size_t{256} << 20;
constexpr size_t log_lines_at_once = 1000;

bool matches(const ByName<Names>& conditions, ScannedData& data) {
  return std::ranges::all_of(conditions, [&](const auto& condition) {
    const std::string_view raw = data.outline().member(condition.first);
    return !raw.empty() && raw.front() != '{' && raw.front() != '[' &&
           condition.second.contains(canonical_scalar(raw));
  });
}

bool is_in(const Sample& sample, std::string_view event_id, ScannedData& data) {
  if (sample.share == Sample::all) return true;
  return sample.by.empty() ? is_in_sample(sample, event_id)
                           : is_field_in_sample(sample, data.outline().member(sample.by));
}

bool takes(const Listener& listener, std::string_view event_id, ScannedData& data) {
  return matches(listener.when, data) && (listener.unless.empty() || !matches(listener.unless, data)) &&
         is_in(listener.sample, event_id, data) != listener.sample.rest;
}

// One that is bound to fail does so at once.
Submission::Job make_job(std::string_view queue, const Record& record, Millis delay, int64_t from_ms) {
  if (find_field(record.fields, FieldTag::refusal)) return {queue, Millis(0), record};
  return {queue, delay, record, from_ms};
}

// That of a failed job, if it still binds that job.
const Listener* listener_of(const Failure& failure, const Event* event) {
  if (event == nullptr) return nullptr;
  const auto listener = std::ranges::find(event->listeners, failure.listener, &Listener::name);
  return listener != event->listeners.end() && listener->job == failure.job ? &*listener : nullptr;
}

// The row's own queue, unless that is gone and its listener has moved to another.
std::string_view queue_for(const Failure& failure, const Listener* listener, const Names& queues) {
  return listener == nullptr || queues.contains(failure.queue) ? failure.queue : listener->queue;
}

std::string unknown_queue(const Routes& routes, std::string_view queue) {
  return unknown_name("queue", queue, {routes.queues.begin(), routes.queues.end()});
}

}  // namespace

size_t memory_to_send(const Routes& routes, size_t messages, size_t bytes) {
  // Measured, with names and ids of ordinary length. Longer ones are covered by the copies of the bytes.
  constexpr size_t for_message = 800;
  constexpr size_t for_job = 350;
  constexpr size_t copies = 3;
  size_t listeners = 1;
  for (const auto& [name, event] : routes.events) listeners = std::max(listeners, event.listeners.size());
  return bytes * copies + messages * for_message + std::min(messages * listeners, max_sent_jobs) * for_job;
}

std::string routing_problem(const Routes& routes, const Message& message) {
  if (message.event.empty())
    return routes.queues.contains(message.queue) ? "" : unknown_queue(routes, message.queue);
  return routes.events.contains(message.event)
             ? ""
             : unknown_name("event", message.event, names_of(routes.events));
}

void Routing::add(const Message& message, std::string_view marker) {
  if (const std::string problem = routing_problem(*routes_, message); !problem.empty()) {
    throw Unroutable(problem, items_.size());
  }
  message.event.empty() ? add_job(message, marker) : add_event(message, marker);
}

void Routing::add_or_refuse(const Message& message, std::string_view marker) {
  try {
    add(message, marker);
  } catch (const Unroutable& problem) {
    refuse({.job = message.job,
            .queue = message.queue,
            .event = message.event,
            .event_id = message.id,
            .trace_id = message.trace_id,
            .error = problem.what(),
            .data = std::string(message.data)},
           marker);
  }
}

void Routing::refuse(Failure failure, std::string_view marker) {
  failure.key = ids_.id();
  if (failure.trace_id.empty()) failure.trace_id = ids_.trace_id();
  submission_.add({.marker = marker, .failure = &failure});
  items_.push_back({.receipt = {failure.event_id, failure.trace_id},
                    .event = failure.event,
                    .job = failure.job,
                    .queue = failure.queue,
                    .refusal = failure.error});
}

void Routing::revive(const Failure& failure, std::string_view marker) {
  // A compensating job bears its event's names, but is no listener's job and has no status.
  const auto found = failure.dead_letter ? routes_->events.end() : routes_->events.find(failure.event);
  const Event* event = found == routes_->events.end() ? nullptr : &found->second;
  const Listener* listener = listener_of(failure, event);
  const std::string_view queue = queue_for(failure, listener, routes_->queues);
  if (!routes_->queues.contains(queue)) throw Unroutable(unknown_queue(*routes_, queue), items_.size());

  ScannedData data(failure.data);
  const std::string fields =
      fields_for({.queue = routes_->rules_of(queue),
                  .priority = listener != nullptr ? listener->priority : Priority::normal,
                  .event = failure.event,
                  .listener = listener,
                  .may_debounce = false},
                 data);
  const Record record{.compensates = failure.dead_letter,
                      .error = failure.undone_error,
                      .event = failure.event,
                      .event_id = failure.event_id,
                      .listener = failure.listener,
                      .track = event == nullptr ? Millis(0) : event->track,
                      .id = failure.job_id,
                      .job = failure.job,
                      .trace_id = failure.trace_id,
                      .fields = fields,
                      .data = failure.data};
  submission_.add({.marker = marker,
                   .event = failure.event,
                   .event_id = failure.event_id,
                   .track = record.track,
                   .revived = true,
                   .jobs = {{queue, Millis(0), record}}});
  items_.push_back(
      {.receipt = {failure.job_id, failure.trace_id}, .job = failure.job, .queue = std::string(queue)});
}

void Routing::pass_memory_limit() {
  submission_.pass_memory_limit();
  spares_status_ = true;
}

void Routing::check_size() const {
  if (submission_.jobs() <= max_sent_jobs && submission_.bytes() <= max_sent_bytes) return;
  throw TooLarge(cat("the messages make over ", max_sent_jobs, " jobs or ", max_sent_bytes >> 20,
                     " MiB, the limits for one call; send fewer at a time"));
}

Submission::Result::Kind Routing::submit(Redis& redis, const Submission::Conditions& conditions) {
  const Submission::Result result = std::move(submission_).submit(redis, conditions);
  for (const size_t index : result.already_queued) items_.at(index).already_queued = true;
  for (const size_t index : result.duplicates) {
    Receipt& receipt = items_.at(index).receipt;
    receipt.duplicate = true;
    receipt.listeners.clear();
    receipt.shadow.clear();
  }
  return result.kind;
}

void Routing::report(const Log& log) const {
  std::optional<Log::Lines> lines;
  for (size_t at = 0; at < items_.size(); ++at) {
    if (at % log_lines_at_once == 0) lines.emplace(log);
    const Item& item = items_[at];
    // Whoever handed the row over first has logged it.
    if (item.already_queued) continue;
    const Receipt& receipt = item.receipt;
    const bool refused = !item.refusal.empty();
    const char* accepted = item.event.empty() ? "job accepted" : "event accepted";
    lines->add(refused ? Severity::error : Severity::info,
               refused ? "message refused" : (receipt.duplicate ? "event duplicate" : accepted),
               {{"event", item.event},
                {"job", item.job},
                {item.event.empty() ? "job_id" : "event_id", receipt.id},
                {"queue", item.queue},
                {"trace_id", receipt.trace_id},
                {"error", item.refusal}});
  }
}

std::vector<Receipt> Routing::receipts() && {
  std::vector<Receipt> receipts;
  receipts.reserve(items_.size());
  for (Item& item : items_) receipts.push_back(std::move(item.receipt));
  return receipts;
}

std::string Routing::fields_for(const JobRules& rules, ScannedData& data) const {
  std::string fields = job_fields(rules, data);
  if (!fields.empty()) check_rules_allowed();
  return fields;
}

void Routing::check_rules_allowed() const {
  if (!rules_refusal_.empty()) throw Unroutable(rules_refusal_, items_.size());
}

Receipt Routing::receipt_for(const Message& message) {
  return {message.id.empty() ? ids_.id() : message.id,
          message.trace_id.empty() ? ids_.trace_id() : message.trace_id};
}

void Routing::add_event(const Message& message, std::string_view marker) {
  const Event& event = routes_->events.find(message.event)->second;
  Receipt receipt = receipt_for(message);
  // An id that was made here cannot come again, so Redis need not remember it.
  Submission::Entry entry{.marker = marker,
                          .event = message.event,
                          .event_id = receipt.id,
                          .dedupe = message.id.empty() || !message.dedupes ? Millis(0) : event.dedupe,
                          .track = spares_status_ && message.id.empty() ? Millis(0) : event.track};
  // The records point into these, so they must not move.
  std::vector<std::string> job_ids;
  std::forward_list<std::string> fields;
  job_ids.reserve(event.listeners.size());
  entry.jobs.reserve(event.listeners.size());
  receipt.listeners.reserve(event.listeners.size());

  ScannedData data(message.data);
  for (const Event::Cancellation& cancellation : event.cancels) {
    check_rules_allowed();
    if (std::optional<std::string> label = cancel_label(cancellation, data))
      entry.cancels.push_back(std::move(*label));
  }
  for (const Listener& listener : event.listeners) {
    if (!takes(listener, receipt.id, data)) {
      entry.skipped.emplace_back(listener.name);
      continue;
    }
    receipt.listeners.push_back(listener.name);
    if (listener.shadow) receipt.shadow.push_back(listener.name);
    Record record{.shadow = listener.shadow,
                  .event = message.event,
                  .event_id = receipt.id,
                  .listener = listener.name,
                  .track = entry.track,
                  .id = job_ids.emplace_back(ids_.id()),
                  .job = listener.job,
                  .trace_id = receipt.trace_id,
                  .data = message.data};
    std::string own = fields_for({.queue = routes_->rules_of(listener.queue),
                                  .priority = message.priority.value_or(listener.priority),
                                  .event = message.event,
                                  .listener = &listener,
                                  .has_fixed_time = message.at_ms != 0 && entry.track > Millis(0)},
                                 data);
    if (!own.empty()) record.fields = fields.emplace_front(std::move(own));
    entry.jobs.push_back(make_job(listener.queue, record, message.delay + listener.delay, message.at_ms));
  }
  submission_.add(entry);
  items_.push_back({.receipt = std::move(receipt), .event = message.event});
}

void Routing::add_job(const Message& message, std::string_view marker) {
  Receipt receipt = receipt_for(message);
  ScannedData data(message.data);
  const std::string fields = fields_for(
      {.queue = routes_->rules_of(message.queue), .priority = message.priority.value_or(Priority::normal)},
      data);
  const Record record{.id = receipt.id,
                      .job = message.job,
                      .trace_id = receipt.trace_id,
                      .fields = fields,
                      .data = message.data};
  submission_.add(
      {.marker = marker, .jobs = {make_job(message.queue, record, message.delay, message.at_ms)}});
  items_.push_back({.receipt = std::move(receipt), .job = message.job, .queue = message.queue});
}

bool is_in_sample(const Sample& sample, std::string_view value) {
  Poco::Checksum crc(Poco::Checksum::TYPE_CRC32);
  crc.update(value.data(), static_cast<unsigned>(value.size()));
  return static_cast<int>(crc.checksum() % Sample::all) < sample.share;
}

bool is_field_in_sample(const Sample& sample, std::string_view json) {
  if (json.starts_with('"') && json.size() > 2) return is_in_sample(sample, decode_json_string(json));
  const bool is_number = json.find_first_of("-0123456789") == 0;
  return is_number ? is_in_sample(sample, canonical_scalar(json)) : sample.share == Sample::all;
}

}  // namespace jobdock::runner
