// The decisions that concern this host. It keeps them in its data folder, and offers them with each
// heartbeat, so a Redis that has lost them gets them back.
#pragma once

#include <filesystem>
#include <mutex>
#include <string>

#include "store/decisions.hpp"

namespace jobdock::runner {

// Thread-safe.
class KnownDecisions {
 public:
  KnownDecisions(Redis& redis, std::filesystem::path file);

  // The state is `none` for a subject that is not known.
  Decision on(const std::string& subject) const;

  // These reach Redis with the next share().
  void watch(const std::string& subject);
  // It counts only if there is no other.
  void propose(const std::string& subject, Decision decision);
  void decide(const std::string& subject, Decision decision);

  // Throws Outage.
  void share();

  // Forgets all others, but for the last few bans that were made or lifted.
  void keep_only(const Names& subjects);
  // Throws std::system_error. One thread at a time may call it.
  void save();

 private:
  Redis& redis_;
  const std::filesystem::path file_;
  std::string saved_;
  std::mutex sharing_;
  mutable std::mutex mutex_;
  Decisions decisions_;
};

}  // namespace jobdock::runner
