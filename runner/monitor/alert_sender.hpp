// Delivers notices from memory, so that it needs neither the queues nor Redis. Each channel has a thread of
// its own: one that hangs holds up no other. A chat robot gets no more requests than it allows, each with all
// the notices that wait and fit. Thread-safe.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "config/bindings.hpp"
#include "monitor/delivery.hpp"
#include "system/log.hpp"

namespace jobdock::runner {

// The bindings that the host runs by now. Any thread may call it.
using CurrentBindings = std::function<std::shared_ptr<const Bindings>()>;

class AlertSender {
 public:
  struct Totals {
    int64_t delivered = 0;
    int64_t failed = 0;  // tries
    int64_t dropped = 0;
  };

  AlertSender(AlertOrigin origin, CurrentBindings bindings, const Log& log)
      : origin_(std::move(origin)), bindings_(std::move(bindings)), log_(log) {}

  // Leaves out those that it has, or had lately, and those for a channel that is off.
  void post(const std::vector<Notice>& notices);

  // Gives up the notices that another host may be sending by now. They can be posted again.
  void withdraw(const std::function<bool(const Notice&)>& is_meant);

  // Another host may just have sent something, so each robot gets its rest first.
  void take_over();

  std::vector<Notice> unsent() const;
  ByName<Totals> totals() const;

  // Returns true as soon as a notice has left since the last such return, and false at the deadline.
  bool wait_for_progress(Instant deadline, const std::stop_token& stop);
  // Waits for the channels that are not failing, and then ends all tries.
  void close(Instant deadline);

 private:
  static constexpr size_t max_merged = 64;

  struct Pending {
    Notice notice;
    Instant posted;
  };
  struct ChannelQueue {
    std::deque<Pending> waiting;
    Millis pause{0};  // after the last try; 0 if that succeeded
    size_t most_merged = max_merged;
    Totals totals;
    std::jthread thread;
  };

  void serve(const std::string& name, ChannelQueue& queue, const std::stop_token& stop);
  Millis take_turn(const std::string& name, ChannelQueue& queue, const std::stop_token& stop);
  Millis try_to_deliver(ChannelQueue& queue, std::vector<Notice> notices, const AlertChannel& channel,
                        const std::stop_token& stop);
  // The caller of these holds the lock.
  void add(ChannelQueue& queue, const Notice& notice);
  void drop_expired(ChannelQueue& queue, bool channel_is_gone);
  Millis back_off(ChannelQueue& queue, const std::vector<Notice>& tried);
  void remove(ChannelQueue& queue, const std::vector<Notice>& notices, int64_t& total);

  const AlertOrigin origin_;
  const CurrentBindings bindings_;
  const Log& log_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::string> gone_;  // the ids of the latest notices that were sent or dropped
  ByName<Instant> last_tries_;    // by URL, since several channels may name one robot
  Instant taken_over_;
  bool progressed_ = false;
  ByName<ChannelQueue> queues_;
};

}  // namespace jobdock::runner
