#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <string>
#include <vector>

#include "support/child_process.hpp"
#include "support/files.hpp"

namespace demo {

namespace test = jobdock::test;

// jobdock as the shop would run it: a copy of the shipped etc/ and of the built plugins, and hosts on
// them. It is for the main thread.
class Installation {
 public:
  using Arguments = test::Arguments;

  // `project` holds etc/ and build/. `variables` fill the placeholders of etc/.
  Installation(const std::filesystem::path& project, const test::TempFolder& workspace,
               test::Environment variables);

  std::filesystem::path plugin_folder() const { return *workspace_ / "build/plugins"; }
  std::filesystem::path events_file() const { return *workspace_ / "etc/events.json"; }
  // A shell that sources this file can run the jobdock command.
  std::filesystem::path variables_file() const { return *workspace_ / "env"; }

  // Returns once the host is ready.
  void start_host();
  // With SIGKILL.
  void kill_first_host();
  // Of the hosts that have not been killed, oldest first.
  std::vector<std::string> origins() const;
  std::filesystem::path log_file() const { return hosts_.back().log_file; }
  std::string end_of_log() const { return test::last_lines(hosts_.back().process.out()); }

  // Runs the jobdock command, and returns its output. Throws if it fails.
  std::string jobdock(const Arguments& arguments) const;
  // Prints it and its output, as if the viewer had typed it. Throws unless it ends with `exit_code`.
  void show(const Arguments& arguments, int exit_code = 0) const;

  // Throws if a host has exited by itself.
  void check_hosts();
  // As test::wait_until, while the hosts run.
  void wait_until(const std::string& what, const std::function<bool()>& condition);
  // No message is in the inbox, and no job in a queue, but for those that wait to close an order.
  bool idle() const;
  void wait_until_idle();

 private:
  struct Host {
    explicit Host(const test::Command& command) : log_file(command.log), process(command) {}

    std::filesystem::path log_file;
    test::ChildProcess process;
    std::string origin;
  };

  test::Command command(const Arguments& arguments, const std::string& log) const;
  test::Exit run(const Arguments& arguments) const;

  const test::TempFolder* workspace_;
  std::filesystem::path program_;
  test::Environment variables_;
  int hosts_started_ = 0;
  std::list<Host> hosts_;
};

}  // namespace demo
