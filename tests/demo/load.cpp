#include "demo/load.hpp"

#include <Poco/NumberFormatter.h>

#include <algorithm>
#include <thread>

#include "support/wait.hpp"

namespace demo {
namespace {

using namespace std::chrono_literals;

constexpr size_t most_clients = 64;
// Lets the clients' threads start before the first request is due.
constexpr auto head_start = 50ms;

}  // namespace

Load::Load(const std::string& origin, size_t requests, int per_second, Send send)
    : send_(std::move(send)),
      interval_(std::chrono::nanoseconds(1s) / per_second),
      start_(Clock::now() + head_start),
      times_(requests) {
  // With no more clients than requests a second, none sleeps long past a call to stop.
  while (clients_.size() < std::min({most_clients, requests, static_cast<size_t>(per_second)})) {
    clients_.push_back(std::async(std::launch::async, [this, origin] { serve_as_client(origin); }));
  }
}

Load::~Load() {
  stopping_ = true;
}

Times Load::finish() {
  while (!over()) test::sleep_or_throw(20ms);
  for (std::future<void>& client : clients_) client.get();
  return times_;
}

void Load::serve_as_client(const std::string& origin) try {
  JsonClient client(origin);
  for (size_t number = next_++; number < times_.size() && !stopping_; number = next_++) {
    const Clock::time_point due = start_ + interval_ * static_cast<int64_t>(number);
    std::this_thread::sleep_until(due);
    send_(client, number);
    times_[number] = Clock::now() - due;
    ++answered_;
  }
} catch (...) {
  stopping_ = true;
  throw;
}

std::string in_ms(std::chrono::nanoseconds time) {
  return Poco::NumberFormatter::format(std::chrono::duration<double, std::milli>(time).count(), 1) + " ms";
}

std::string summarize(Times times) {
  std::ranges::sort(times);
  const auto percentile = [&](size_t percent) {
    return in_ms(times.at((times.size() * percent + 99) / 100 - 1));
  };
  return "median " + percentile(50) + ", p99 " + percentile(99) + ", slowest " + percentile(100);
}

}  // namespace demo
