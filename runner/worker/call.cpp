#include "worker/call.hpp"

#include <algorithm>

#include "model/errors.hpp"
#include "model/json_scan.hpp"
#include "model/message.hpp"
#include "model/record.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

constexpr size_t max_log_bytes = size_t{16} << 10;

std::string_view view(jobdock_text text) {
  return {text.data, text.size};
}

jobdock_text text_of(std::string_view view) {
  return {view.data(), view.size()};
}

jobdock_job to_abi(const Assignment::Job& job) {
  const Record record = decode_record(job.record);
  return {.id = text_of(record.id),
          .data = text_of(record.data),
          .trace_id = text_of(record.trace_id),
          .event = text_of(record.event),
          .event_id = text_of(record.event_id),
          .listener = text_of(record.listener),
          .idempotency_key = text_of(job.idempotency_key.empty() ? record.id : job.idempotency_key),
          .error = text_of(record.error),
          .attempt = static_cast<uint32_t>(record.attempts + 1),
          .flags = record.shadow ? uint32_t{JOBDOCK_JOB_SHADOW} : 0U};
}

}  // namespace

void Call::make(const jobdock_handler& handler, void* self, std::span<const Assignment::Job> jobs,
                size_t first) {
  first_ = first;
  jobs_.clear();
  for (const Assignment::Job& job : jobs) jobs_.push_back(to_abi(job));
  outputs_.assign(jobs.size(), {});
  abandoned_.reset();
  const jobdock_call call{this, jobs_.data(), jobs_.size(), finish, abandon, emit, log, cancelled, extension};
  handler.run(self, &call);
}

Outcome Call::take_outcome(size_t job) {
  Output& output = outputs_[job];
  if (abandoned_) return {Outcome::Kind::retry, *abandoned_};
  if (!output.outcome) return {Outcome::Kind::retry, "the handler gave this job no outcome"};
  if (output.outcome->kind != Outcome::Kind::done) return std::move(*output.outcome);
  // Done without its event would lose the event in silence.
  if (!output.misuse.empty()) return {Outcome::Kind::fail, output.misuse};
  output.outcome->emitted = std::move(output.emitted);
  return std::move(*output.outcome);
}

void Call::finish(const jobdock_call* call, size_t job, int32_t kind, jobdock_text text, int64_t delay_ms) {
  Outcome outcome;
  if (kind < JOBDOCK_DONE || kind > JOBDOCK_FAIL) {
    outcome = {Outcome::Kind::fail, cat("the handler gave the unknown outcome ", kind)};
  } else if (kind != JOBDOCK_DONE) {
    outcome = {static_cast<Outcome::Kind>(kind), clip(view(text), max_error_bytes)};
    if (delay_ms >= 0) outcome.delay = std::min(Millis(delay_ms), max_duration);
  } else if (text.size > max_result_bytes || (text.size > 0 && !is_json(view(text)))) {
    log(call, job, JOBDOCK_LOG_WARN, text_of("the result is dropped: it must be JSON of at most 64 KiB"));
  } else {
    outcome.text = view(text);
  }
  const std::scoped_lock lock(of(call).mutex_);
  if (job < call->count) of(call).outputs_[job].outcome = std::move(outcome);
}

void Call::abandon(const jobdock_call* call, jobdock_text reason) {
  const std::scoped_lock lock(of(call).mutex_);
  of(call).abandoned_ = clip(view(reason), max_error_bytes);
}

void Call::emit(const jobdock_call* call, size_t job, jobdock_text event, jobdock_text data) {
  if (job >= call->count) return;
  // The event's own listeners would act for real.
  if ((call->jobs[job].flags & JOBDOCK_JOB_SHADOW) != 0) {
    return log(call, job, JOBDOCK_LOG_INFO, text_of(cat("it would emit ", view(event), " ", view(data))));
  }
  const std::scoped_lock lock(of(call).mutex_);
  Output& output = of(call).outputs_[job];
  try {
    check_message({.event = std::string(view(event)), .data = view(data)});
    output.emitted_bytes += max_name_bytes + data.size;
    if (output.emitted_bytes > max_emitted_bytes) throw TooLarge("one job may emit 16 MiB in all");
    output.emitted.push_back({std::string(view(event)), std::string(view(data))});
  } catch (const BadInput& error) {
    output.misuse = cat("it cannot emit ", quote(view(event)), ": ", error.what());
  }
}

void Call::log(const jobdock_call* call, size_t job, int32_t level, jobdock_text message) {
  if (job >= call->count) return;
  const auto severity =
      static_cast<Severity>(std::clamp<int32_t>(level, JOBDOCK_LOG_DEBUG, JOBDOCK_LOG_ERROR));
  const std::scoped_lock lock(of(call).mutex_);
  of(call).send_(
      {Report::Kind::log, of(call).first_ + job, severity, {.text = clip(view(message), max_log_bytes)}});
}

template <Report::Kind kind>
void Call::measure(const jobdock_call* call, size_t job, jobdock_text name, uint64_t amount) try {
  // A shadow job did none of what it would count.
  if (job >= call->count || (call->jobs[job].flags & JOBDOCK_JOB_SHADOW) != 0) return;
  check_name(view(name), "its name");
  const std::scoped_lock lock(of(call).mutex_);
  of(call).send_({.kind = kind,
                  .job = of(call).first_ + job,
                  .outcome{.text = std::string(view(name))},
                  .amount = amount});
} catch (const BadInput& error) {
  log(call, job, JOBDOCK_LOG_WARN, text_of(cat("a count or timing is dropped: ", error.what())));
}

const void* Call::extension(const jobdock_call* /*call*/, const char* name) {
  static constexpr jobdock_metrics metrics{measure<Report::Kind::count>, measure<Report::Kind::timing>};
  return std::string_view(name) == JOBDOCK_METRICS ? &metrics : nullptr;
}

int32_t Call::cancelled(const jobdock_call* call) {
  const SharedWorker& shared = of(call).shared_;
  const size_t own = of(call).first_ + 1;
  if (shared.timed_out_job.load(std::memory_order_relaxed) == own) return JOBDOCK_TIMED_OUT;
  return shared.cancelled_job.load(std::memory_order_relaxed) == own ? JOBDOCK_CANCELLED : 0;
}

}  // namespace jobdock::runner
