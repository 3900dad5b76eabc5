// Gives a new job the tagged fields by which scripts apply its rules.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/bindings.hpp"
#include "model/json_scan.hpp"

namespace jobdock::runner {

// A message's data, which is scanned once at most.
class ScannedData {
 public:
  explicit ScannedData(std::string_view text) : text_(text) {}

  const JsonOutline& outline() {
    if (!outline_) outline_ = outline_json(text_, "the data");
    return *outline_;
  }

 private:
  std::string_view text_;
  std::optional<JsonOutline> outline_;
};

struct JobRules {
  const QueueRules* queue = nullptr;
  Priority priority = Priority::normal;
  std::string_view event;
  const Listener* listener = nullptr;
  bool may_debounce = true;
  bool has_fixed_time = false;
};

// Empty for a job without rules. One whose data lacks a key gets only the reason, for which a host fails it.
std::string job_fields(const JobRules& rules, ScannedData& data);

// That of the jobs which an event with this data cancels; nothing if it lacks the key.
std::optional<std::string> cancel_label(const Event::Cancellation& cancellation, ScannedData& data);

}  // namespace jobdock::runner
