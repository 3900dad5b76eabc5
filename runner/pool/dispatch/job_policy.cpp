#include "pool/dispatch/job_policy.hpp"

#include <algorithm>

#include "model/failure.hpp"
#include "model/ids.hpp"
#include "model/message.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

int64_t first_due_ms(const Record& job) {
  return job.first_due_ms > 0 ? job.first_due_ms : job.due_ms;
}

Ack put_off(Record job, Millis delay) {
  job.first_due_ms = first_due_ms(job);
  return {.kind = Ack::Kind::later, .delay = delay, .payload = encode_body(job)};
}

Ack run_again(Record job, int attempts, const Outcome& outcome, const AttemptContext& circumstances) {
  const Millis delay =
      outcome.delay.value_or(circumstances.config.backoff.after(job.attempts + 1, circumstances.chance));
  job.attempts = attempts;
  std::string error = clip(outcome.text, max_error_bytes);
  // An on_failure job needs the error that it answers on every attempt.
  if (!job.compensates) job.error = error;
  Ack ack = put_off(job, delay);
  ack.detail = std::move(error);
  return ack;
}

std::string compensation(const Record& job, const std::string& name, std::string_view error) {
  const std::string id = compensation_id(job.id);
  return encode_body({.compensates = true,
                      .error = error,
                      .event = job.event,
                      .event_id = job.event_id,
                      .listener = job.listener,
                      .id = id,
                      .job = name,
                      .trace_id = job.trace_id,
                      .data = job.data});
}

Verdict fail(const Record& job, int attempts, std::string_view error, const AttemptContext& circumstances) {
  // Its on_failure job, or a retry of its row, would act for real.
  if (job.shadow) {
    return {{.kind = Ack::Kind::discarded,
             .detail = clip(cat("the shadow job failed: ", error), max_error_bytes)},
            "job discarded",
            Severity::warn};
  }
  const std::optional<JobConfig::OnFailure>& on_failure = circumstances.config.on_failure;
  const Failure failure{.key = IdSource().id(),
                        .job_id = std::string(job.id),
                        .job = std::string(job.job),
                        .queue = std::string(circumstances.queue),
                        .event = std::string(job.event),
                        .event_id = std::string(job.event_id),
                        .listener = std::string(job.listener),
                        .trace_id = std::string(job.trace_id),
                        .plugin_version = std::string(circumstances.plugin_version),
                        .error = clip(error, max_error_bytes),
                        .data = std::string(job.data),
                        .attempts = attempts,
                        .compensated = on_failure && !job.compensates,
                        .dead_letter = job.compensates,
                        .undone_error = std::string(job.compensates ? job.error : "")};
  Ack ack{.kind = Ack::Kind::failed, .payload = encode_body(failure), .detail = failure.error};
  if (failure.compensated) {
    ack.follow_up_queue = on_failure->queue;
    ack.follow_up = compensation(job, on_failure->job, failure.error);
  }
  return {std::move(ack), "job failed", Severity::error};
}

Verdict finish(const Record& job, Outcome outcome) {
  Verdict verdict{{.detail = std::move(outcome.text)}, "job done"};
  for (Emitted& emitted : outcome.emitted) {
    verdict.ack.emitted.push_back(format_message(
        {.event = std::move(emitted.event), .trace_id = std::string(job.trace_id), .data = emitted.data}));
  }
  return verdict;
}

Verdict decide(const Record& job, Outcome outcome, const AttemptContext& circumstances) {
  const JobConfig& config = circumstances.config;
  const int attempts = job.attempts + 1;
  switch (outcome.kind) {
    case Outcome::Kind::done: return finish(job, std::move(outcome));
    case Outcome::Kind::discard:
      return {{.kind = Ack::Kind::discarded, .detail = std::move(outcome.text)}, "job discarded"};
    case Outcome::Kind::retry:
      if (attempts >= config.tries) break;
      return {run_again(job, attempts, outcome, circumstances), "job retried", Severity::warn};
    case Outcome::Kind::postpone:
      if (Millis(circumstances.now_ms - first_due_ms(job)) < config.max_age) {
        return {run_again(job, job.attempts, outcome, circumstances), "job postponed"};
      }
      outcome.text =
          cat("it was postponed past its max_age of ", format_duration(config.max_age), ": ", outcome.text);
      break;
    case Outcome::Kind::fail: break;
  }
  return fail(job, attempts, outcome.text, circumstances);
}

}  // namespace

Verdict ack_for_attempt(const Record& job, Outcome outcome, const AttemptContext& circumstances) {
  Verdict verdict = decide(job, std::move(outcome), circumstances);
  verdict.ack.ran = true;
  return verdict;
}

Verdict ack_for_unrunnable(const Record& job, std::string_view error, const AttemptContext& circumstances) {
  return fail(job, job.attempts, error, circumstances);
}

// The longer it has waited, the less often it asks.
Verdict ack_for_held_key(const Record& job, int64_t now_ms) {
  const Millis delay = std::clamp(Millis(now_ms - first_due_ms(job)) / 4, Millis(20), Millis(2000));
  return {put_off(job, delay), "job waits for its idempotency key", Severity::debug};
}

}  // namespace jobdock::runner
