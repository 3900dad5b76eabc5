#pragma once

#include <list>
#include <unordered_map>
#include <vector>

#include "system/descriptor.hpp"
#include "system/poller.hpp"

namespace jobdock::runner {

// One wait for many pollers, whose cost does not grow with the descriptors of those that stay quiet. A busy
// one changes its descriptors too often for epoll, so each is polled until it has been quiet for a while.
class PollerSet {
 public:
  // It keeps what it has named from one wait to the next.
  class Member : public Poller {
   public:
    explicit Member(PollerSet& set) : set_(set), place_(set.members_.insert(set.members_.end(), this)) {}
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;
    ~Member();

    bool is_due(Instant now) const { return !ready_.empty() || now >= deadline_; }
    // Forgets its descriptors and its deadline, but not which were ready. Call it before closing any.
    void clear() noexcept;

   private:
    friend class PollerSet;

    PollerSet& set_;
    std::list<Member*>::iterator place_;
    int quiet_waits_ = 0;
    bool is_in_epoll_ = false;
  };

  PollerSet();

  // Until a member is due, or `own` is ready as after its own wait.
  void wait(Poller& own);

 private:
  void move_to_epoll(Member& member);
  void read_epoll();

  Descriptor epoll_;
  std::list<Member*> members_;
  std::unordered_map<int, Member*> in_epoll_;
};

}  // namespace jobdock::runner
