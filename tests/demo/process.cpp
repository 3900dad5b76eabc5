#include "demo/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

namespace demo {

// posix_spawn cannot ask for a signal at the parent's death.
Process::Process(std::vector<std::string> arguments, const std::filesystem::path& output) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start " + arguments.front());
  if (pid_ > 0) return;

  setsid();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600), STDOUT_FILENO);
  dup2(STDOUT_FILENO, STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  execvp(argv.front(), argv.data());
  _exit(127);
}

Process::~Process() {
  if (running()) ::kill(pid_, SIGTERM);
  wait();
}

bool Process::running() {
  reap(WNOHANG);
  return !exit_code_;
}

void Process::kill() {
  if (running()) ::kill(pid_, SIGKILL);
  wait();
}

int Process::wait() {
  reap(0);
  return exit_code_.value_or(-1);
}

void Process::reap(int options) {
  int status = 0;
  if (!exit_code_ && waitpid(pid_, &status, options) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
}

}  // namespace demo
