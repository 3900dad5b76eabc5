// The rules of queues and listeners that hold over all hosts: keys and limits, debouncing and cancelling.
#pragma once

#include <optional>
#include <string>

#include "model/key_template.hpp"
#include "model/units.hpp"

namespace jobdock::runner {

struct QueueRules {
  // The letters are stored.
  enum class Order : char { none = '-', ordered = 'o', strict = 's' };

  struct Breaker {
    int failures = 0;  // 0: there is none
    Millis pause{0};
  };

  // Stands for `key` and `ordered`, in which the jobs of one queue must not differ. Empty without a key.
  std::string keying() const { return key ? static_cast<char>(order) + key->text() : ""; }
  bool empty() const { return !key && concurrency == 0 && breaker.failures == 0; }

  std::optional<KeyTemplate> key;
  Order order = Order::none;
  // For each of these, 0 is no limit.
  int concurrency_per_key = 0;
  Nanos start_interval_per_key{0};
  int concurrency = 0;
  Breaker breaker;
};

struct Debounce {
  KeyTemplate key;
  Millis wait;
  Millis max_wait;  // 0: no limit
};

// An event that cancels a listener's jobs.
struct CancelOn {
  std::string event;
  KeyTemplate key;
};

}  // namespace jobdock::runner
