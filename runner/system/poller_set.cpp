#include "system/poller_set.hpp"

#include <sys/epoll.h>

#include <array>
#include <span>

namespace jobdock::runner {
namespace {

// By then, polling a descriptor has cost as much as adding it to epoll and removing it again.
constexpr int quiet_waits_before_epoll = 32;

}  // namespace

PollerSet::Member::~Member() {
  clear();
  set_.members_.erase(place_);
}

void PollerSet::Member::clear() noexcept {
  if (std::exchange(is_in_epoll_, false)) {
    for (const pollfd& entry : added_) {
      epoll_ctl(set_.epoll_.get(), EPOLL_CTL_DEL, entry.fd, nullptr);
      set_.in_epoll_.erase(entry.fd);
    }
  }
  added_.clear();
  deadline_ = never;
  quiet_waits_ = 0;
}

PollerSet::PollerSet() : epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "cannot make an epoll set")) {}

void PollerSet::wait(Poller& own) {
  for (Member* member : members_) {
    member->ready_.clear();
    own.wake_by(member->deadline_);
    if (member->is_in_epoll_) continue;
    if (++member->quiet_waits_ >= quiet_waits_before_epoll) {
      move_to_epoll(*member);
    } else {
      own.added_.insert(own.added_.end(), member->added_.begin(), member->added_.end());
    }
  }
  if (!in_epoll_.empty()) own.add(epoll_.get());
  own.wait();

  for (Member* member : members_) {
    if (member->is_in_epoll_) continue;
    for (const pollfd& entry : member->added_) {
      if (own.ready(entry.fd)) member->ready_.push_back(entry.fd);
    }
    std::ranges::sort(member->ready_);
  }
  if (own.ready(epoll_.get())) read_epoll();
}

void PollerSet::move_to_epoll(Member& member) try {
  member.is_in_epoll_ = true;
  for (const pollfd& entry : member.added_) {
    in_epoll_[entry.fd] = &member;
    // On Linux the two calls number their events alike.
    epoll_event event{.events = static_cast<uint32_t>(entry.events), .data{.fd = entry.fd}};
    checked(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, entry.fd, &event), "cannot add to an epoll set");
  }
} catch (const std::exception&) {
  // For want of memory. Its owner names the descriptors again, and they are polled.
  member.clear();
  member.wake_by(Instant());
  throw;
}

void PollerSet::read_epoll() {
  std::array<epoll_event, 256> events{};
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
    const int fd = event.data.fd;
    std::vector<int>& ready = in_epoll_.at(fd)->ready_;
    ready.insert(std::ranges::upper_bound(ready, fd), fd);
  }
}

}  // namespace jobdock::runner
