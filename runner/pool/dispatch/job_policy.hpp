// What becomes of a job, given how its attempt ended: tries, backoff, max_age and on_failure.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "config/bindings.hpp"
#include "model/outcome.hpp"
#include "model/record.hpp"
#include "model/severity.hpp"
#include "store/acks.hpp"

namespace jobdock::runner {

struct Verdict {
  Ack ack;
  // Its log line, with the error that ending.detail holds; none if the message is empty.
  std::string_view message;
  Severity severity = Severity::info;
};

struct AttemptContext {
  const JobConfig& config;
  std::string_view queue;
  std::string_view plugin_version;
  int64_t now_ms = 0;  // Redis's
  double chance = 0;   // from 0 to 1, for jitter
};

Verdict ack_for_attempt(const Record& job, Outcome outcome, const AttemptContext& circumstances);

// These two are for a job that did not run.
Verdict ack_for_unrunnable(const Record& job, std::string_view error, const AttemptContext& circumstances);
Verdict ack_for_held_key(const Record& job, int64_t now_ms);

}  // namespace jobdock::runner
