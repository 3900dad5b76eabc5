#pragma once

#include <jobdock/abi.h>

#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "channel/protocol.hpp"
#include "channel/shared_state.hpp"

namespace jobdock::runner {

// The host's side of the ABI for one worker: makes a call of a handler, and gathers what it says.
class Call {
 public:
  using Send = std::function<void(const Report& report)>;

  Call(const SharedWorker& shared, Send send) : shared_(shared), send_(std::move(send)) {}

  // `first` is the index of the first of `jobs` in its assignment.
  void make(const jobdock_handler& handler, void* self, std::span<const Assignment::Job> jobs, size_t first);

  // Of the last call.
  const std::optional<std::string>& abandoned() const { return abandoned_; }
  Outcome take_outcome(size_t job);

 private:
  struct Output {
    std::optional<Outcome> outcome;
    std::vector<Emitted> emitted;
    size_t emitted_bytes = 0;
    std::string misuse;
  };

  static Call& of(const jobdock_call* call) { return *static_cast<Call*>(call->host); }
  static void finish(const jobdock_call* call, size_t job, int32_t kind, jobdock_text text, int64_t delay_ms);
  static void abandon(const jobdock_call* call, jobdock_text reason);
  static void emit(const jobdock_call* call, size_t job, jobdock_text event, jobdock_text data);
  static void log(const jobdock_call* call, size_t job, int32_t level, jobdock_text message);
  static int32_t cancelled(const jobdock_call* call);
  template <Report::Kind kind>
  static void measure(const jobdock_call* call, size_t job, jobdock_text name, uint64_t amount);
  static const void* extension(const jobdock_call* call, const char* name);

  const SharedWorker& shared_;
  Send send_;
  std::mutex mutex_;  // a handler may call back from threads of its own
  size_t first_ = 0;
  std::vector<jobdock_job> jobs_;
  std::vector<Output> outputs_;
  std::optional<std::string> abandoned_;
};

}  // namespace jobdock::runner
