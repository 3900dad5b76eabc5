// How many calls of handlers a host may have under way on a queue with a `concurrency`. Redis grants them
// with each claim. The host keeps those that its jobs need, and gives the rest back.
#pragma once

#include <algorithm>
#include <optional>

namespace jobdock::runner {

class CallAllowance {
 public:
  int limit(int workers) const { return std::min(workers, granted_.value_or(workers)); }

  // Whether it has calls to give back, or needs more than it has asked for.
  bool must_ask(int needed) const {
    return granted_ && (needed < *granted_ || (needed > *granted_ && needed != asked_));
  }
  // Returns how many it keeps, which is all that it may use until the reply comes.
  int ask(int needed) {
    asked_ = needed;
    if (granted_) granted_ = limit(needed);
    return limit(needed);
  }
  void on_reply(std::optional<int> granted) { granted_ = granted; }
  void on_lease_lost() { ask(0); }

 private:
  std::optional<int> granted_;
  int asked_ = 0;
};

}  // namespace jobdock::runner
