#include "demo/waiting.hpp"

#include <algorithm>
#include <csignal>
#include <ctime>

namespace demo {
namespace {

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
}

void pause(std::chrono::nanoseconds duration) {
  const auto left = std::max(duration, std::chrono::nanoseconds::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
  const timespec timeout{seconds.count(), (left - seconds).count()};
  const sigset_t signals = interrupts();
  if (const int signal = sigtimedwait(&signals, nullptr, &timeout); signal > 0) throw Interrupted(signal);
}

void wait_until(const std::string& what, const std::function<bool()>& condition) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  for (; !condition(); pause(20ms)) {
    if (std::chrono::steady_clock::now() > deadline) throw GaveUp("gave up waiting until " + what);
  }
}

}  // namespace demo
