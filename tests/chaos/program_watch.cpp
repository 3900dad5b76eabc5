#include "chaos/program_watch.hpp"

#include <sys/file.h>

#include <thread>

#include "support/child_process.hpp"

namespace jobdock::chaos {
namespace {

std::filesystem::path created(std::filesystem::path folder) {
  create_directories(folder);
  return folder;
}

}  // namespace

ProgramWatch::ProgramWatch(const std::filesystem::path& folder)
    : locks_(created(folder / "locks")), hold_(folder / "hold") {}

std::vector<pid_t> ProgramWatch::workers() const {
  std::vector<pid_t> workers = listed();
  std::erase_if(workers, [&](pid_t worker) { return !test::is_alive(worker) || !has_programs(worker); });
  return workers;
}

std::vector<Programs> ProgramWatch::collect(std::chrono::milliseconds patience) const {
  std::vector<pid_t> ended = listed();
  std::erase_if(ended, test::is_alive);
  const Clock::time_point deadline = Clock::now() + patience;
  std::vector<Programs> found;
  for (const pid_t worker : ended) {
    while (has_programs(worker) && Clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    found.push_back({worker, has_programs(worker)});
    remove(lock_of(worker));
  }
  return found;
}

std::vector<pid_t> ProgramWatch::listed() const {
  std::vector<pid_t> workers;
  for (const auto& file : std::filesystem::directory_iterator(locks_)) {
    workers.push_back(std::stoi(file.path().filename()));
  }
  return workers;
}

bool ProgramWatch::has_programs(pid_t worker) const {
  const int file = open(lock_of(worker).c_str(), O_RDONLY | O_CLOEXEC);
  const bool is_locked = flock(file, LOCK_EX | LOCK_NB) != 0;
  close(file);
  return is_locked;
}

}  // namespace jobdock::chaos
