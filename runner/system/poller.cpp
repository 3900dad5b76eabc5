#include "system/poller.hpp"

#include <cerrno>

#include "system/descriptor.hpp"

namespace jobdock::runner {

void Poller::add(int fd, bool also_for_writing) {
  if (fd >= 0) added_.push_back({fd, static_cast<short>(also_for_writing ? POLLIN | POLLOUT : POLLIN), 0});
}

void Poller::wait() {
  const Instant now = Clock::now();
  const int64_t left = Nanos(std::max(deadline_, now) - now).count();
  const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
  const int result = ppoll(added_.data(), added_.size(), deadline_ == never ? nullptr : &timeout, nullptr);
  if (errno != EINTR) checked(result, "ppoll");

  ready_.clear();
  for (const pollfd& entry : added_) {
    if (entry.revents != 0) ready_.push_back(entry.fd);
  }
  std::ranges::sort(ready_);
  added_.clear();
  deadline_ = never;
}

}  // namespace jobdock::runner
