#include "intake/combining_sender.hpp"

namespace jobdock::runner {
namespace {

// A trip does not wait longer for the one before it: Redis is then far away, or silent.
constexpr Millis max_wait_for_trip{2};
constexpr size_t max_trip_bytes = size_t{256} << 10;

}  // namespace

Receipt CombiningSender::send(const Message& message) {
  if (message.data.size() > max_trip_bytes) return producer_.send(message);
  producer_.check(message);

  std::unique_lock lock(mutex_);
  const bool is_first = !next_ || next_->bytes + message.data.size() > max_trip_bytes;
  const std::shared_ptr<Trip> trip = is_first ? std::make_shared<Trip>() : next_;
  const size_t index = trip->messages.size();
  trip->messages.push_back(message);
  trip->bytes += message.data.size();
  next_ = trip;
  if (is_first) lead(*trip, lock);
  const std::shared_future<std::vector<Receipt>> receipts = trip->receipts;
  lock.unlock();

  try {
    return receipts.get().at(index);
  } catch (const BadInput&) {
    // The routes have just changed. None was queued, and each must hear of its own fault only.
    return producer_.send(message);
  }
}

// The thread that came first makes the trip for all.
void CombiningSender::lead(Trip& trip, std::unique_lock<std::mutex>& lock) {
  trip_ended_.wait_for(lock, max_wait_for_trip, [&] { return under_way_ == 0; });
  if (next_.get() == &trip) next_.reset();
  ++under_way_;
  lock.unlock();
  try {
    trip.promise.set_value(producer_.send(trip.messages));
  } catch (...) {
    trip.promise.set_exception(std::current_exception());
  }
  lock.lock();
  if (--under_way_ == 0) trip_ended_.notify_one();
}

}  // namespace jobdock::runner
