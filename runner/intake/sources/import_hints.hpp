#pragma once

#include <atomic>
#include <set>
#include <string>

#include "intake/producer.hpp"
#include "store/php_queue.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

// While an import finds nothing, this warns once of each similar queue that has entries. A mistake in a key's
// spelling causes no error: the queue only seems to be empty.
class ImportHints {
 public:
  ImportHints(std::string name, const Import::Origin& source, const ServerAddress& server, Redis& redis,
              const Log& log);

  // Call it whenever the import has found entries. Thread-safe.
  void note_entries() { had_entries_ = true; }

 private:
  void step(const std::stop_token& stop);
  void look(const std::stop_token& stop);
  void warn(const PhpQueueSearch::Match& match) const;

  const std::string name_;
  const std::string key_;
  Producer producer_;
  const Log& log_;
  PhpQueueSearch search_;
  std::atomic<bool> had_entries_ = false;
  Millis pause_;
  std::set<std::pair<std::string, int64_t>> told_;  // keys, with their databases
  Loop loop_;
};

}  // namespace jobdock::runner
