#include "system/descendants.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstring>
#include <optional>
#include <string_view>

#include "system/descriptor.hpp"

namespace jobdock::runner {
namespace {

// One that waits for a disk may take any time to end, but it runs no more code.
constexpr int max_rounds = 100;

std::optional<pid_t> parse_pid(std::string_view text) {
  pid_t pid = 0;
  if (std::from_chars(text.begin(), text.end(), pid).ec != std::errc()) return std::nullopt;
  return pid;
}

// Nothing if the process has ended. `name` is its folder's, in `proc`.
std::optional<pid_t> parent_of_living(int proc, const char* name) {
  const Descriptor folder(openat(proc, name, O_PATH | O_CLOEXEC));
  const Descriptor file(openat(folder.get(), "stat", O_RDONLY | O_CLOEXEC));
  std::array<char, 128> bytes{};
  const ssize_t size = read(file.get(), bytes.data(), bytes.size());
  // "PID (NAME) STATE PARENT ...", and the name may hold anything.
  std::string_view stat(bytes.data(), std::max<ssize_t>(size, 0));
  stat.remove_prefix(stat.rfind(')') + 1);
  if (stat.size() < 4 || stat[1] == 'Z' || stat[1] == 'X') return std::nullopt;
  return parse_pid(stat.substr(3));
}

// Calls `visit` with each id in a folder of /proc. It does without readdir, which allocates.
template <class Visit>
void for_each_id(const Descriptor& folder, Visit visit) {
  alignas(dirent64) std::array<char, 4096> entries{};
  for (ssize_t size = 0; (size = getdents64(folder.get(), entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      at += entry->d_reclen;
      if (const std::optional<pid_t> id = parse_pid(entry->d_name)) visit(*id, entry->d_name);
    }
  }
}

// Returns whether it found any.
bool kill_once(pid_t leader, bool children_too) {
  const Descriptor proc(open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  bool found = false;
  for_each_id(proc, [&](pid_t pid, const char* name) {
    const bool is_in_session = getsid(pid) == leader;
    if (pid == leader || !(is_in_session || children_too)) return;
    const std::optional<pid_t> parent = parent_of_living(proc.get(), name);
    if (is_in_session || parent == leader) found |= kill(pid, SIGKILL) == 0 && parent;
  });
  return found;
}

// Each round's victims leave their own children to the leader, for the next.
void kill_all(pid_t leader, bool children_too) {
  for (int round = 0; round < max_rounds && kill_once(leader, children_too); ++round) poll(nullptr, 0, 1);
}

}  // namespace

void adopt_orphans() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void reap_orphans() {
  while (waitpid(-1, nullptr, WNOHANG | __WNOTHREAD) > 0) {
  }
}

void halt_other_threads() {
  struct sigaction halt {};
  halt.sa_handler = [](int /*number*/) {
    while (true) pause();
  };
  sigaction(SIGRTMAX, &halt, nullptr);
  for_each_id(Descriptor(open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
              [](pid_t thread, const char* /*name*/) {
                if (thread != gettid() && thread != getpid()) tgkill(getpid(), thread, SIGRTMAX);
              });
}

void kill_descendants(pid_t leader) {
  kill_all(leader, true);
}

void kill_session(pid_t leader) {
  // This takes no descriptor, of which there may be none.
  killpg(leader, SIGKILL);
  kill_all(leader, false);
}

}  // namespace jobdock::runner
