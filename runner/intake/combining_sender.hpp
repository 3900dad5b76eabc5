#pragma once

#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <vector>

#include "intake/producer.hpp"

namespace jobdock::runner {

// Lets the messages of many threads share trips to Redis: those that come during one trip go together in the
// next. One that comes alone waits for nothing. Thread-safe.
class CombiningSender {
 public:
  explicit CombiningSender(Producer& producer) : producer_(producer) {}

  // As that of Producer. Only an outage is shared with the other messages.
  Receipt send(const Message& message);

 private:
  struct Trip {
    std::vector<Message> messages;
    size_t bytes = 0;
    std::promise<std::vector<Receipt>> promise;
    std::shared_future<std::vector<Receipt>> receipts = promise.get_future();
  };

  void lead(Trip& trip, std::unique_lock<std::mutex>& lock);

  Producer& producer_;
  std::mutex mutex_;
  std::condition_variable trip_ended_;
  std::shared_ptr<Trip> next_;  // that still takes messages
  int under_way_ = 0;
};

}  // namespace jobdock::runner
