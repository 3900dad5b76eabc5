#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "config/bindings.hpp"
#include "store/redis.hpp"

namespace jobdock::runner {

// Looks for the queue that a source may have been meant to name: one of the same name under another prefix,
// with other braces, or in another database. It tries the likely keys at each step, and scans the rest bit by
// bit.
class PhpQueueSearch {
 public:
  struct Match {
    std::string key;
    int64_t database;
    bool elsewhere;         // in another database than the source
    Import::Source source;  // one that reads the key
  };

  PhpQueueSearch(const ServerAddress& server, Import::Source source);

  // Its cost does not grow with the number of keys. The source's own keys may be among the matches.
  std::vector<Match> step(const std::stop_token& stop);
  // Whether the last step ended a scan of all keys.
  bool has_scanned_all() const { return cursor_ == "0"; }

 private:
  Import::Source source_;
  int64_t database_;
  Redis redis_;
  std::string cursor_ = "0";
};

}  // namespace jobdock::runner
