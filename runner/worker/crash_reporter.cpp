#include "worker/crash_reporter.hpp"

#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "worker/programs.hpp"

namespace jobdock::runner {
namespace {

constexpr size_t spare_stack_bytes = size_t{64} << 10;

// A signal handler has no other way to find its thread's worker.
thread_local const CrashReporter* current_reporter = nullptr;

// exit() unwinds no stack, but it does destroy the calling thread's thread_local objects, before all else.
struct ExitAlarm {
  ~ExitAlarm() {
    if (current_reporter != nullptr) current_reporter->blame();
  }
};

void print_backtrace() {
  std::array<void*, 48> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  write_all(STDERR_FILENO, "crashed; backtrace:\n");
  backtrace_symbols_fd(frames.data(), depth, STDERR_FILENO);
}

void on_fatal_signal(int number) {
  if (current_reporter != nullptr) current_reporter->blame();
  // Unwinding can deadlock in a process that is this broken.
  alarm(5);
  print_backtrace();
  end_programs();
  signal(number, SIG_DFL);
  raise(number);
}

}  // namespace

void report_crashes() {
  // The first backtrace() loads a library, which a signal handler must not do.
  void* frame = nullptr;
  backtrace(&frame, 1);

  struct sigaction action {};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK;
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) {
    sigaction(number, &action, nullptr);
  }
}

CrashReporter::CrashReporter(SharedProcess& shared, int index)
    : shared_(shared),
      worker_(index),
      spare_stack_(std::make_unique_for_overwrite<std::byte[]>(spare_stack_bytes)) {
  thread_local const ExitAlarm alarm;
  const stack_t stack{.ss_sp = spare_stack_.get(), .ss_size = spare_stack_bytes};
  sigaltstack(&stack, &previous_stack_);
  current_reporter = this;
}

void CrashReporter::blame() const {
  if (!is_fork()) shared_.blame(worker_ + 1);
}

CrashReporter::~CrashReporter() {
  current_reporter = nullptr;
  sigaltstack(&previous_stack_, nullptr);
}

}  // namespace jobdock::runner
