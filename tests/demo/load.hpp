#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <string>
#include <vector>

#include "demo/json_http.hpp"

namespace demo {

using Times = std::vector<std::chrono::nanoseconds>;

// Sends requests in the background, on a schedule that is fixed beforehand, as customers who do not know
// of each other would. A request's time counts from when it was due, not from when it was sent, so a stall
// shows in every request that it holds up.
class Load {
 public:
  // Makes the request with this number. Called on several threads at once.
  using Send = std::function<void(JsonClient& client, size_t number)>;

  Load(const std::string& origin, size_t requests, int per_second, Send send);
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;
  // Drops the requests that are not yet sent, and waits for the others.
  ~Load();

  size_t answered() const { return answered_; }
  // All are answered, or one has thrown.
  bool over() const { return stopping_ || answered_ == times_.size(); }

  // Waits until it is over. Returns each request's time, by number, or throws what a request threw.
  Times finish();

 private:
  using Clock = std::chrono::steady_clock;

  void serve_as_client(const std::string& origin);

  Send send_;
  std::chrono::nanoseconds interval_;
  Clock::time_point start_;
  Times times_;
  std::atomic<size_t> next_ = 0;
  std::atomic<size_t> answered_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::future<void>> clients_;  // last, as their threads use all of the above
};

// "12.3 ms"
std::string in_ms(std::chrono::nanoseconds time);

// "median 1.2 ms, p99 3.4 ms, slowest 5.6 ms"
std::string summarize(Times times);

}  // namespace demo
