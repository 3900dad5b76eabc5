#include "support/wait.hpp"

#include <csignal>
#include <ctime>

namespace jobdock::test {
namespace {

bool interrupts_are_deferred = false;

sigset_t interrupts() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  return signals;
}

}  // namespace

void defer_interrupts() {
  const sigset_t signals = interrupts();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  interrupts_are_deferred = true;
}

void sleep_or_throw(std::chrono::nanoseconds duration) {
  if (!interrupts_are_deferred) return std::this_thread::sleep_for(duration);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
  const timespec timeout{seconds.count(), (duration - seconds).count()};
  const sigset_t signals = interrupts();
  if (const int signal = sigtimedwait(&signals, nullptr, &timeout); signal > 0) throw Interrupted(signal);
}

}  // namespace jobdock::test
