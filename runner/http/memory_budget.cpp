#include "http/memory_budget.hpp"

#include <algorithm>

namespace jobdock::runner {

MemoryBudget::Share::Share(MemoryBudget& budget, size_t bytes)
    : budget_(budget), bytes_(bytes <= budget.exempt_ ? 0 : std::min(bytes, budget.total_)) {
  if (bytes_ == 0) return;
  const std::scoped_lock turn(budget_.turn_);
  std::unique_lock lock(budget_.mutex_);
  budget_.freed_.wait(lock, [&] { return budget_.free_ >= bytes_; });
  budget_.free_ -= bytes_;
}

MemoryBudget::Share::~Share() {
  if (bytes_ == 0) return;
  const std::scoped_lock lock(budget_.mutex_);
  budget_.free_ += bytes_;
  budget_.freed_.notify_one();
}

}  // namespace jobdock::runner
