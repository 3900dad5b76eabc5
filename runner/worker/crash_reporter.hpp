#pragma once

#include <csignal>
#include <cstddef>
#include <memory>

#include "channel/shared_state.hpp"

namespace jobdock::runner {

// Makes a fatal signal print a backtrace before it ends the process. Call it once.
void report_crashes();

// While it lives, a crash or an exit() on this thread is blamed on that worker. It also gives the thread a
// spare stack, on which an overflow of its own can be reported.
class CrashReporter {
 public:
  CrashReporter(SharedProcess& shared, int index);
  CrashReporter(const CrashReporter&) = delete;
  CrashReporter& operator=(const CrashReporter&) = delete;
  ~CrashReporter();

  void blame() const;

 private:
  SharedProcess& shared_;
  int worker_;
  std::unique_ptr<std::byte[]> spare_stack_;
  stack_t previous_stack_{};
};

}  // namespace jobdock::runner
