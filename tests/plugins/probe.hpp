// A handler that records each of its runs, and then does what the job's data says. Data that is no
// object, or has none of these keys, ends done. In the order in which they act:
//
//   "lock": NAME        fails the job if another run has this lock, which lasts as long as that run
//   "log": TEXT         writes to job.log()
//   "print": TEXT       writes to stdout and stderr
//   "leak_mib": N       leaks this much memory, but fails the job rather than pass 1 GiB
//   "emit": EVENT       emits it, with the data {"from": the job's id}
//   "gate": NAME        waits until the test opens this gate or lets the run through, or the job is cancelled
//   "until": NAME       ends done if this gate is open, whatever "do" says
//   "only_on": VERSION  ends done on any other version of the plugin, whatever "do" says
//   "do": ACTION        done, retry, postpone, discard, fail, throw, segfault, abort, exit, _exit, overflow,
//                       sigkill, sigstop, segfault_aside, scribble, hang, or dawdle, which is done after
//                       "delay_ms"; or a list of them, one for each attempt, of which the last repeats
//   "reason", "delay_ms", "result"    go with the action
//
// Of its settings, "script" is followed instead of the data. "refuse" makes the constructor throw that text.
// "crash_while" makes it crash while that gate is open, and "crash_beyond" in a process with more workers
// than that. "hang_while" holds it up while that gate is open, and "linger_while" holds up the destructor.
// tests/support/probe.hpp is the test's end.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <jobdock/plugin.hpp>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>

namespace probe {

// Tests make any number of versions by overwriting the end of this stamp in a copy of the library. It is
// volatile so that the compiler reads it from there.
inline std::string version() {
  static const volatile char stamp[32] = "probe version=1.0.0";
  std::string text;
  for (size_t index = 0; stamp[index] != 0; ++index) text += stamp[index];
  return text.substr(text.find('=') + 1);
}

inline int64_t steady_ms() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

// A worker's current directory is the config folder.
inline std::string path_of(const std::string& name) {
  return "../probe/" + name;
}

inline bool is_open(const std::string& gate) {
  return std::filesystem::exists(path_of("gates/" + gate));
}

// One write to a file opened for appending, so that the lines of several workers never mix. A process that
// dies can still cut its write at the end of a page, so each line starts with a record separator.
inline void append_line(const std::string& name, std::string line) {
  line = '\x1e' + line + '\n';
  const int file = open(path_of(name).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  const ssize_t written = write(file, line.data(), line.size());
  close(file);
  if (written != std::ssize(line)) throw std::runtime_error("cannot write to " + path_of(name));
}

class Probe {
 public:
  static constexpr bool supports_shadow = true;

  explicit Probe(const jobdock::Context& context) : settings_(context.settings()) {
    if (settings_.contains("refuse")) throw std::runtime_error(settings_.at("refuse").get<std::string>());
    if (settings_.contains("crash_while") && is_open(settings_.at("crash_while"))) {
      append_line("crashes", nlohmann::json{{"worker_pid", getpid()}, {"steady_ms", steady_ms()}}.dump());
      std::abort();
    }
    static std::atomic<int> workers = 0;
    if (settings_.contains("crash_beyond") && ++workers > settings_.at("crash_beyond")) std::abort();
    hold_up("hang_while");
  }
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe() { hold_up("linger_while"); }

  jobdock::Outcome run(jobdock::Job& job) {
    record(job);
    const nlohmann::json& script = settings_.contains("script") ? settings_.at("script") : job.data();
    const File lock = script.contains("lock") ? open_lock(script.at("lock")) : File(nullptr, std::fclose);
    if (lock && flock(fileno(lock.get()), LOCK_EX | LOCK_NB) != 0) return jobdock::fail("the lock is taken");
    if (script.contains("log")) job.log().info(script.at("log").get<std::string>());
    if (script.contains("print")) print(script.at("print"));
    if (script.contains("leak_mib") && !leak(script.at("leak_mib"))) return jobdock::fail("out of memory");
    if (script.contains("emit")) job.emit(script.at("emit").get<std::string>(), {{"from", job.id()}});
    if (script.contains("gate")) wait_at(script.at("gate"), job);
    if (script.contains("until") && is_open(script.at("until"))) return jobdock::done();
    if (script.contains("only_on") && script.at("only_on") != version()) return jobdock::done();
    return script.contains("do") ? act(action_for(job.attempt(), script.at("do")), script) : jobdock::done();
  }

 private:
  using File = std::unique_ptr<FILE, int (*)(FILE*)>;

  void record(const jobdock::Job& job) const {
    const nlohmann::json run{{"raw", job.raw()},           {"id", job.id()},
                             {"attempt", job.attempt()},   {"trace_id", job.trace_id()},
                             {"event", job.event()},       {"event_id", job.event_id()},
                             {"listener", job.listener()}, {"idempotency_key", job.idempotency_key()},
                             {"error", job.error()},       {"cancelled", job.cancelled()},
                             {"shadow", job.shadow()},     {"settings", settings_},
                             {"worker_pid", getpid()},     {"host_pid", getppid()},
                             {"version", version()},       {"steady_ms", steady_ms()}};
    append_line("runs", run.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }

  void hold_up(const char* setting) const {
    while (settings_.contains(setting) && is_open(settings_.at(setting))) pause_briefly();
  }

  static File open_lock(const std::string& name) {
    return {std::fopen(path_of(name + ".lock").c_str(), "w"), std::fclose};
  }

  // Mapped, not allocated, so that LeakSanitizer has nothing to report.
  static bool leak(size_t mib) {
    static std::atomic<size_t> leaked_mib = 0;
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    return (leaked_mib += mib) <= 1024 &&
           mmap(nullptr, mib << 20, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED;
  }

  // Each frame is smaller than the stack's guard page, and so cannot step over it.
  static char overflow(size_t depth) {
    std::array<volatile char, 1024> frame{};
    if (depth > 0) frame[0] = overflow(depth - 1);
    return frame[0];
  }

  static void print(const std::string& text) {
    std::cout << text << '\n' << std::flush;
    std::cerr << text << '\n';
  }

  static void wait_at(const std::string& gate, const jobdock::Job& job) {
    const std::string pass = path_of("passes/" + std::to_string(getpid()));
    while (!is_open(gate) && !std::filesystem::remove(pass) && !job.cancelled()) pause_briefly();
  }

  static void pause_briefly() { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }

  static std::string action_for(size_t attempt, const nlohmann::json& actions) {
    return actions.is_array() ? actions.at(std::min(attempt, actions.size()) - 1) : actions;
  }

  static jobdock::Outcome act(const std::string& action, const nlohmann::json& script) {
    const std::string reason = script.value("reason", "as told");
    const std::chrono::milliseconds delay(script.value("delay_ms", 0));
    if (action == "dawdle") std::this_thread::sleep_for(delay);
    if (action == "done" || action == "dawdle")
      return script.contains("result") ? jobdock::done(script.at("result")) : jobdock::done();
    if (action == "retry")
      return script.contains("delay_ms") ? jobdock::retry(reason, delay) : jobdock::retry(reason);
    if (action == "postpone") return jobdock::postpone(reason, delay);
    if (action == "discard") return jobdock::discard(reason);
    if (action == "fail") return jobdock::fail(reason);
    if (action == "throw") throw std::runtime_error(reason);
    if (action == "segfault") static_cast<void>(std::raise(SIGSEGV));
    if (action == "abort") std::abort();
    if (action == "exit") std::exit(3);
    if (action == "_exit") std::_Exit(0);
    if (action == "overflow") overflow(SIZE_MAX);
    if (action == "sigkill") kill(getpid(), SIGKILL);  // as the kernel does when it is out of memory
    if (action == "sigstop") static_cast<void>(std::raise(SIGSTOP));
    if (action == "segfault_aside") std::thread([] { static_cast<void>(std::raise(SIGSEGV)); }).join();
    if (action == "scribble") {
      for (int descriptor = STDERR_FILENO + 1; descriptor < 32; ++descriptor) dprintf(descriptor, "garbage!");
    }
    if (action == "hang" || action == "scribble") {
      static_cast<void>(std::signal(SIGTERM, SIG_IGN));
      for (;;) pause_briefly();
    }
    return jobdock::fail("the probe cannot " + action);
  }

  nlohmann::json settings_;
};

}  // namespace probe
