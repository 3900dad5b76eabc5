#include "worker/programs.hpp"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "system/descendants.hpp"

namespace jobdock::runner {
namespace {

constexpr std::array outlived_signals{SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGPIPE};

// The handlers of signals, fork and exit get no argument, so they can reach nothing but a global.
constinit struct {
  SharedProcess* shared = nullptr;
  std::atomic<bool> is_fork = false;
  std::atomic<int> stop_signals = 0;
} process;

void on_signal(int number, siginfo_t* signal, void* /*context*/) {
  const int error = errno;
  // A script that ends with `kill 0` reaches this process too, and may be gone by now. A sender in another
  // namespace has no id here.
  const pid_t session = signal->si_pid == 0 ? 0 : getsid(signal->si_pid);
  if (number != SIGHUP && number != SIGPIPE && session >= 0 && session != getpid()) ++process.stop_signals;
  errno = error;
}

void on_fork() {
  process.is_fork = true;
  for (const int number : outlived_signals) std::signal(number, SIG_DFL);
}

}  // namespace

void own_programs(SharedProcess& shared) {
  process.shared = &shared;
  adopt_orphans();
  // A handler, unlike SIG_IGN, does not pass through exec.
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_RESTART | SA_SIGINFO;
  for (const int number : outlived_signals) sigaction(number, &action, nullptr);
  pthread_atfork(nullptr, nullptr, on_fork);
  std::atexit(end_programs);
}

void end_programs() {
  siginfo_t any{};
  const bool has_children = waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) == 0;
  if (is_fork() || !has_children) return;
  process.shared->is_being_killed = true;
  halt_other_threads();
  kill_descendants(getpid());
}

bool is_fork() {
  return process.is_fork.load(std::memory_order_relaxed);
}

int stop_signals() {
  return process.stop_signals.load(std::memory_order_relaxed);
}

}  // namespace jobdock::runner
