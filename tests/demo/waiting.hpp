// Waits that Ctrl-C cuts short with an exception, so that destructors stop all that the demo started.
#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>

namespace demo {

class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int signal) : std::runtime_error("interrupted"), signal_(signal) {}

  int signal() const { return signal_; }

 private:
  int signal_;
};

class GaveUp : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Holds back SIGINT, SIGTERM and SIGHUP until the next `pause`. Call it before any thread starts.
void defer_interrupts();

// Throws Interrupted if one of those signals has come, or comes meanwhile.
void pause(std::chrono::nanoseconds duration);

// Polls. `what` completes "gave up waiting until ...", the GaveUp that it throws after a minute.
void wait_until(const std::string& what, const std::function<bool()>& condition);

}  // namespace demo
