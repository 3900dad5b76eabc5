#pragma once

#include <filesystem>
#include <vector>

#include "chaos/history.hpp"
#include "chaos/named_pipe.hpp"

namespace jobdock::chaos {

// Watches the programs that handlers leave running. Each holds a lock on FOLDER/locks/WORKER, and reads the
// pipe FOLDER/hold. So a free lock shows that they have ended, and none lives longer than this object.
class ProgramWatch {
 public:
  explicit ProgramWatch(const std::filesystem::path& folder);

  // The living workers that have a program running.
  std::vector<pid_t> workers() const;

  // Tells of each worker that has ended since the last call. Its programs get `patience` to follow it.
  std::vector<Programs> collect(std::chrono::milliseconds patience) const;

 private:
  std::vector<pid_t> listed() const;
  std::filesystem::path lock_of(pid_t worker) const { return locks_ / std::to_string(worker); }
  bool has_programs(pid_t worker) const;

  std::filesystem::path locks_;
  NamedPipe hold_;
};

}  // namespace jobdock::chaos
