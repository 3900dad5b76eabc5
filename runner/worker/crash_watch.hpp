#pragma once

#include <csignal>
#include <cstddef>
#include <memory>

#include "channel/marks.hpp"

namespace jobdock::runner {

// Makes a fatal signal print a backtrace before it ends the process. Call it once.
void report_crashes();

// While it lives, a crash or an exit() on this thread is blamed on `lane`. It also gives the thread a
// spare stack, on which an overflow of its own can be reported.
class CrashWatch {
 public:
  CrashWatch(ProcessMarks& marks, int lane);
  CrashWatch(const CrashWatch&) = delete;
  CrashWatch& operator=(const CrashWatch&) = delete;
  ~CrashWatch();

  void blame() const;

 private:
  ProcessMarks& marks_;
  int lane_;
  std::unique_ptr<std::byte[]> spare_stack_;
  stack_t previous_stack_{};
};

}  // namespace jobdock::runner
