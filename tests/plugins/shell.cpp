// A handler that behaves like an ordinary program. Its data is one of
//
//   {"sh": COMMAND}   runs it with system(), in the probe's folder, and on an error makes the file "failed"
//   there
//   {"fork": END}     forks a copy that ends by "exit", "segfault" or "return", or is sent "sigterm"; waits
//   for it
//
// and may have "then": "segfault", "exit" or "_exit", by which the worker process ends afterwards.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <jobdock/plugin.hpp>

namespace {

void end_by(const std::string& end) {
  if (end == "segfault") static_cast<void>(std::raise(SIGSEGV));
  if (end == "exit") std::exit(3);
  if (end == "_exit") std::_Exit(3);
  if (end == "sigterm") static_cast<void>(std::raise(SIGTERM));
}

struct Shell {
  static jobdock::Outcome run(jobdock::Job& job) {
    const nlohmann::json& data = job.data();
    if (data.contains("sh") &&
        std::system(("cd ../probe; " + data.at("sh").get<std::string>()).c_str()) != 0) {
      close(creat("../probe/failed", 0600));
      return jobdock::fail("the command failed");
    }
    int status = 0;
    if (data.contains("fork")) {
      const pid_t copy = fork();
      if (copy == 0) {
        end_by(data.at("fork"));
        return jobdock::fail("this is the copy");
      }
      waitpid(copy, &status, 0);
    }
    end_by(data.value("then", ""));
    return jobdock::done({{"worker_pid", getpid()}, {"signal", WIFSIGNALED(status) ? WTERMSIG(status) : 0}});
  }
};

}  // namespace

JOBDOCK_PLUGIN("1.0.0", Shell)
