#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace jobdock::runner {

// Bounds the memory that requests use while they are worked on. Thread-safe.
class MemoryBudget {
 public:
  // A part of the budget, for as long as it lives. A thread may hold only one.
  class Share {
   public:
    // Waits its turn until so much is free. A share that is larger than the budget gets all of it.
    Share(MemoryBudget& budget, size_t bytes);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

   private:
    MemoryBudget& budget_;
    size_t bytes_;
  };

  // Shares of up to `exempt_bytes` are not counted, so that small requests never wait for large ones.
  MemoryBudget(size_t bytes, size_t exempt_bytes) : total_(bytes), exempt_(exempt_bytes), free_(bytes) {}

 private:
  const size_t total_;
  const size_t exempt_;
  std::mutex turn_;  // held by the first that waits, so that no smaller share overtakes it
  std::mutex mutex_;
  std::condition_variable freed_;
  size_t free_;
};

}  // namespace jobdock::runner
