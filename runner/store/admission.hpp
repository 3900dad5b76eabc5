#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/failure.hpp"
#include "model/record.hpp"
#include "store/feed.hpp"
#include "store/redis.hpp"

namespace jobdock::runner {

// Jobs that enter Redis together, all or none.
class Admission {
 public:
  struct Job {
    std::string_view queue;
    Millis delay;
    Record record;
  };

  // What one message becomes.
  struct Entry {
    // Names the SQL row that it came from, so that handing the row over twice queues it once.
    std::string_view marker;
    std::string_view event;
    std::string_view event_id;
    Millis dedupe{0};
    Millis track{0};
    bool revived = false;  // a failed job, retried: the rest of its event's status stays
    const Failure* failure = nullptr;
    std::vector<std::string_view> skipped;  // listeners
    std::vector<Job> jobs;
  };

  // Notes how far a source outside the namespace has been queued. Nothing is, unless it still reads `from`.
  struct Bookmark {
    std::string name;
    std::string from;
    std::string to;
    bool frees_memory = false;  // the source is on this server
  };

  struct Terms {
    std::string revision;             // of the routes that were used; empty if it does not matter
    const FeedHead* inbox = nullptr;  // the entries to remove in the same step
    const Bookmark* bookmark = nullptr;
  };

  struct Result {
    enum class Kind { admitted, routes_changed, source_changed };

    Kind kind = Kind::admitted;
    // The entries that queued nothing, because their event id, or their marker, had come before.
    std::vector<size_t> duplicates;
    std::vector<size_t> handed_before;
  };

  void add(const Entry& entry);

  // A full Redis refuses it, unless it only moves entries that are on the same server.
  Result submit(Redis& redis, const Terms& terms) &&;

  size_t bytes() const { return entries_.size() + body_bytes_; }

 private:
  // Plain jobs that follow each other to one queue share an entry, so the script does little more than push.
  struct Streak {
    std::string queue;
    Millis delay{0};
    size_t count = 0;
  };

  void end_streak();
  void write(const Entry& entry, size_t count);

  std::string entries_;
  Streak streak_;
  Words bodies_;  // each is an argument of its own, which spares the script a copy
  size_t body_bytes_ = 0;
};

// Empty if it was never set.
std::string read_bookmark(Redis& redis, const std::string& name);

}  // namespace jobdock::runner
