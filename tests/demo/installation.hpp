#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "demo/process.hpp"
#include "demo/workspace.hpp"

namespace demo {

// jobdock as the shop would run it: a copy of the shipped etc/ and of the built plugins, and hosts on
// them. It is for the main thread.
class Installation {
 public:
  using Arguments = std::vector<std::string>;
  using Variables = std::map<std::string, std::string>;

  struct Output {
    int exit_code = 0;
    std::string text;  // of both streams
  };

  // `project` holds etc/ and build/. `variables` fill the placeholders of etc/.
  Installation(const std::filesystem::path& project, const Workspace& workspace, Variables variables);

  std::filesystem::path plugin_folder() const { return *workspace_ / "build/plugins"; }
  // A shell that sources this file can run the jobdock command.
  std::filesystem::path variables_file() const { return *workspace_ / "env"; }

  // Returns once the host is ready.
  void start_host();
  // With SIGKILL.
  void kill_first_host();
  // Of the hosts that have not been killed, oldest first.
  std::vector<std::string> origins() const;
  std::filesystem::path log_file() const { return hosts_.back().log_file; }

  // Runs the jobdock command.
  Output run(const Arguments& arguments) const;
  // The same, but throws if it fails.
  std::string jobdock(const Arguments& arguments) const;
  // Prints it and its output, as if the viewer had typed it. Throws unless it ends with `exit_code`.
  void show(const Arguments& arguments, int exit_code = 0) const;

  // Throws if a host has exited by itself.
  void check_hosts();
  // As demo::wait_until, while the hosts run.
  void wait_until(const std::string& what, const std::function<bool()>& condition);
  // No message is in the inbox, and no job in a queue.
  bool idle() const;
  void wait_until_idle();

 private:
  struct Host {
    Host(const Arguments& command, const std::filesystem::path& log) : log_file(log), process(command, log) {}

    std::filesystem::path log_file;
    Process process;
    std::string origin;
  };

  Arguments command(const Variables& variables, const Arguments& arguments) const;

  const Workspace* workspace_;
  std::filesystem::path program_;
  Variables variables_;
  int hosts_started_ = 0;
  std::list<Host> hosts_;
};

}  // namespace demo
