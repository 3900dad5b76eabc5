#pragma once

#include <poll.h>

#include <algorithm>
#include <vector>

#include "model/units.hpp"

namespace jobdock::runner {

// One wait for the first of many descriptors and deadlines. Name them anew before each wait.
class Poller {
 public:
  // A negative `fd` is ignored.
  void add(int fd, bool also_for_writing = false);
  void wake_by(Instant deadline) { deadline_ = std::min(deadline_, deadline); }

  void wait();

  // Whether the last wait found `fd` readable, writable or closed.
  bool ready(int fd) const { return std::ranges::binary_search(ready_, fd); }

 private:
  friend class PollerSet;

  std::vector<pollfd> added_;
  std::vector<int> ready_;
  Instant deadline_ = never;
};

}  // namespace jobdock::runner
