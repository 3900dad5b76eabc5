#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace demo {

// A child process that does not outlive the demo. Ctrl-C does not reach it, so that the demo can stop
// things in order. Start it from the main thread: it gets SIGTERM when the thread that started it ends.
class Process {
 public:
  // The first of `arguments` is the program, looked up in PATH. Its stdout and stderr replace the file
  // `output`.
  Process(std::vector<std::string> arguments, const std::filesystem::path& output);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Sends SIGTERM, and waits.
  ~Process();

  bool running();
  // Sends SIGKILL, and waits.
  void kill();
  // Returns the exit code, or 128 + the signal.
  int wait();

 private:
  void reap(int options);

  pid_t pid_ = -1;
  std::optional<int> exit_code_;
};

}  // namespace demo
