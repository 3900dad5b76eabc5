// This host's part of the rules that ask SQL. It has a thread of its own, as a database may take seconds
// not to answer, and it asks nothing unless a rule needs it.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "config/setup.hpp"
#include "monitor/alert_sender.hpp"
#include "monitor/host_figures.hpp"
#include "sql/database.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

class DatabaseProbe {
 public:
  DatabaseProbe(const Setup& setup, CurrentBindings bindings, const Log& log);

  // The latest. Thread-safe.
  std::vector<HostReading> readings() const;

 private:
  void step(const std::stop_token& stop);
  HostReading read_reach(const std::string& rule, const std::stop_token& stop);
  int64_t count_dead_letters(const std::string& queue, const std::stop_token& stop);

  const CurrentBindings bindings_;
  Database failed_jobs_;
  std::optional<Database> outbox_;
  mutable std::mutex mutex_;
  std::vector<HostReading> readings_;
  std::optional<Loop> loop_;
};

}  // namespace jobdock::runner
