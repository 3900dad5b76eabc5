#include "host/run.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "host/host.hpp"
#include "model/text.hpp"
#include "system/descendants.hpp"
#include "system/machine.hpp"
#include "system/poller.hpp"

namespace jobdock::runner {
namespace {

// Threads inherit the mask, so the signals arrive here and nowhere else.
Descriptor take_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  // SIGQUIT is how a container that is built on PHP-FPM's or nginx's image is stopped.
  for (const int number : {SIGTERM, SIGQUIT, SIGINT, SIGHUP, SIGCHLD}) sigaddset(&signals, number);
  // A write fails instead: to a reader that is gone, or past the limit on a file's size.
  sigset_t blocked = signals;
  for (const int number : {SIGPIPE, SIGXFSZ}) sigaddset(&blocked, number);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  return Descriptor(checked(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"));
}

// Each worker takes a descriptor, and the usual limit is 1,024.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  // Once there are threads, each doubling of the kernel's table stalls HTTP clients for 10 to 20 ms.
  const int highest = static_cast<int>(std::min<rlim_t>(limit.rlim_max, 16'384)) - 1;
  const Descriptor grows_the_table(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, highest));
}

}  // namespace

void run_host(Config config, const HostOptions& options) {
  for (const std::string& queue : options.queues) {
    if (config.bindings.queues.contains(queue)) continue;
    throw BadInput("--queues: " + unknown_name("queue", queue, names_of(config.bindings.queues)));
  }
  limit_reserved_memory();
  const Descriptor signals = take_signals();
  raise_descriptor_limit();

  Host host(std::move(config), options);
  Poller poller;
  for (bool draining = false; !host.is_drained();) {
    poller.add(signals.get());
    poller.add(host.failure_fd());
    if (draining) poller.wake_by(Clock::now() + Millis(5));
    poller.wait();
    if (poller.ready(host.failure_fd())) host.throw_failure();

    signalfd_siginfo signal{};
    if (read(signals.get(), &signal, sizeof signal) != sizeof signal) continue;
    if (signal.ssi_signo == SIGCHLD) {
      // As a container's first process, it is given all orphans.
      reap_orphans();
    } else if (signal.ssi_signo == SIGHUP) {
      host.reload();
    } else if (!draining || signal.ssi_signo == SIGINT) {
      // A second Ctrl-C means "now". A second SIGTERM does not: `timeout` and its like send two.
      host.drain();
      draining = true;
    }
  }
}

}  // namespace jobdock::runner
