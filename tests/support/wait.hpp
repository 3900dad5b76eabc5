#pragma once

#include <algorithm>
#include <chrono>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>

#include "support/sanitizers.hpp"

namespace jobdock::test {

// Long enough for a busy machine. Only a failing test ever waits this long.
inline constexpr std::chrono::seconds patience{sanitized ? 120 : 30};

// Thrown, rather than recorded, so that the test ends where it went wrong.
class WaitTimeout : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int signal) : std::runtime_error("interrupted"), signal_(signal) {}

  int signal() const { return signal_; }

 private:
  int signal_;
};

// Holds back SIGINT, SIGTERM and SIGHUP until the next wait, which then throws Interrupted, so that
// destructors stop all that the program has started. Call it before any thread starts.
void defer_interrupts();

// Sleeps, or throws Interrupted as `defer_interrupts` says.
void sleep_or_throw(std::chrono::nanoseconds duration);

// Polls until `condition()` holds. `what` completes "timed out waiting until ...".
template <class Condition>
void wait_until(const std::string& what, Condition condition, std::chrono::milliseconds limit = patience) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  for (Clock::time_point asked = start; !condition(); asked = Clock::now()) {
    const Clock::time_point now = Clock::now();
    if (now > start + limit) throw WaitTimeout("timed out waiting until " + what);
    // A condition that runs a program would otherwise take the CPU from what it waits for.
    const Clock::duration pause = std::max((now - start) / 4, 2 * (now - asked));
    sleep_or_throw(
        std::clamp<Clock::duration>(pause, std::chrono::milliseconds(2), std::chrono::milliseconds(250)));
  }
}

// Polls until `read()` equals `expected`. The failure shows the last value read.
template <class Read, class Value>
void wait_until_equal(const std::string& what, Read read, const Value& expected,
                      std::chrono::milliseconds limit = patience) {
  decltype(read()) last{};
  const auto is_expected = [&] {
    last = read();
    return last == expected;
  };
  try {
    wait_until(what, is_expected, limit);
  } catch (const WaitTimeout& timeout) {
    std::ostringstream message;
    message << timeout.what() << " is " << expected << "; it is " << last;
    throw WaitTimeout(message.str());
  }
}

}  // namespace jobdock::test
