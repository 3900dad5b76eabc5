// A queue of think-queue or Laravel, on the PHP application's Redis.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "config/bindings.hpp"
#include "redis/redis.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {

// The part of a key that decides its slot in a Cluster.
std::string hash_tag(const std::string& key);

// Entries that have left their PHP queue, and wait beside it until they are safe elsewhere.
struct PhpBatch {
  std::string id;
  std::string bookmark;  // where the namespace notes that it has queued them
  std::vector<std::string> entries;
};

// What remains to be done with a batch once it is queued. It is the value of the bookmark, so that any host
// can finish the batch as the first one decided.
struct PhpBatchPlan {
  std::string batch;
  std::string pass_to;  // a PHP queue's name
  std::vector<size_t> passed;

  std::string encode() const;
  // An empty text is the plan of no batch.
  static PhpBatchPlan decode(std::string_view text);
};

// It has one batch at a time, which every host that asks is given, so none waits for one that has died.
class PhpQueue {
 public:
  // One for each way in which the framework's versions spell the source's key.
  static std::vector<PhpQueue> all_of(const ServerAddress& server, const Import::Origin& source,
                                      std::string_view name_space);
  // The keys of those.
  static std::vector<std::string> keys_of(const Import::Origin& source);

  std::string key() const { return key_of(source_.queue); }
  // The key, with its server and database number.
  std::string place() const { return key() + "@" + server_; }

  // The unfinished batch, or else a new one under this bookmark: of abandoned, due or ready entries, in that
  // order. It has no entries if there are none.
  PhpBatch take(const std::string& bookmark) const;

  // Passes entries on and deletes the batch. Does nothing if another host was first.
  void release(const PhpBatchPlan& plan) const;

  // Returns once an entry is ready, or when it is time to look for due ones.
  void wait(const std::stop_token& stop) const;

 private:
  PhpQueue(const ServerAddress& server, Import::Origin source, bool braces, std::string_view name_space);

  std::string key_of(std::string_view queue) const;
  Reply run(const Script& script, const Words& keys, const Words& arguments) const;

  Import::Origin source_;
  bool braces_;
  std::string aside_;
  std::string server_;
  std::shared_ptr<Redis> redis_;
};

// Looks for the queue that a source may have been meant to name: one of the same name under another prefix,
// with other braces, or in another database. It tries the likely keys at each step, and scans the rest bit by
// bit.
class PhpQueueSearch {
 public:
  struct Match {
    std::string key;
    int64_t database;
    bool elsewhere;         // in another database than the source
    Import::Origin source;  // one that reads the key
  };

  PhpQueueSearch(const ServerAddress& server, Import::Origin source);

  // Its cost does not grow with the number of keys. The source's own keys may be among the matches.
  std::vector<Match> step(const std::stop_token& stop);
  // Whether the last step ended a scan of all keys.
  bool has_scanned_all() const { return cursor_ == "0"; }

 private:
  Import::Origin source_;
  int64_t database_;
  Redis redis_;
  std::string cursor_ = "0";
};

}  // namespace jobdock::runner
