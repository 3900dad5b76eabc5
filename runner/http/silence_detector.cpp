#include "http/silence_detector.hpp"

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

constexpr Millis ping_interval{250};
// Longer than a fork or a slow disk holds up a Redis that works.
constexpr Millis answer_limit = std::chrono::seconds(2);

}  // namespace

SilenceDetector::SilenceDetector(Redis& redis, const Log& log)
    : redis_(redis),
      loop_(log, "watching Redis for HTTP", [this](const std::stop_token& stop) { step(stop); }) {}

bool SilenceDetector::is_silent() const {
  return Clock::now() >= silent_from_.load();
}

void SilenceDetector::before_call() {
  was_called_ = true;
  if (is_silent()) throw Outage(cat("Redis has not answered for over ", format_duration(answer_limit)));
}

void SilenceDetector::step(const std::stop_token& stop) {
  if (!is_silent()) {
    sleep_for(stop, ping_interval);
    if (!was_called_.exchange(false) || stop.stop_requested()) return;
    silent_from_ = Clock::now() + answer_limit;
  }
  const Instant sent = Clock::now();
  try {
    redis_.command({"PING"}, stop);
  } catch (const Outage&) {
    // A quick failure is no silence: requests can find it for themselves, and name its cause.
    if (Clock::now() - sent >= answer_limit) return;
  }
  silent_from_ = Instant::max();
}

}  // namespace jobdock::runner
