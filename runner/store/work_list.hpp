#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "model/failure.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {

// The first entries of a list, as they were when it was read.
struct ListHead {
  std::vector<std::string> entries;
  std::string digest;
};

// A list that any host may work off. Entries are read in place and removed only once they are safe
// elsewhere, so a crash loses none.
class WorkList {
 public:
  // Anyone can push an entry of any size. It is read only as far as a failure keeps it, and one byte more.
  static WorkList inbox(Redis& redis) { return {redis, "inbox", max_kept_bytes + 1}; }
  static WorkList dead(Redis& redis) { return {redis, "dead", 0}; }

  int64_t depth() const;

  // If the list is empty, waits a while for it to fill, and returns nothing.
  ListHead peek(int limit, const std::stop_token& stop) const;

  // Does nothing if another host removed those entries first.
  void remove(const ListHead& head) const;

 private:
  WorkList(Redis& redis, std::string name, size_t cut_at)
      : redis_(redis), name_(std::move(name)), cut_at_(cut_at) {}

  void wait(const std::stop_token& stop) const;

  Redis& redis_;
  std::string name_;
  size_t cut_at_;  // 0: entries are read whole
};

}  // namespace jobdock::runner
