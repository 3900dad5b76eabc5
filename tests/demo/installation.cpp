#include "demo/installation.hpp"

#include <Poco/Environment.h>
#include <Poco/String.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>
#include <sstream>

#include "demo/json_http.hpp"

namespace demo {
namespace {

namespace fs = std::filesystem;

// The address in the log's line "listening".
std::string origin_in(const std::string& log) {
  const std::string prefix = "http://127.0.0.1:";
  const size_t start = log.find(prefix, log.find("listening"));
  if (start == std::string::npos) throw std::runtime_error("the host does not listen on loopback:\n" + log);
  return prefix + std::to_string(std::stoi(log.substr(start + prefix.size())));
}

// The NAME of each ${NAME} and ${NAME:-default}.
std::vector<std::string> variables_used_in(const fs::path& config_folder) {
  std::vector<std::string> names;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(config_folder)) {
    const std::string text = file.is_regular_file() ? test::read_file(file) : "";
    for (size_t start = text.find("${"); start != std::string::npos; start = text.find("${", start)) {
      start += 2;
      const size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", start);
      if (end > start) names.push_back(text.substr(start, end - start));
    }
  }
  return names;
}

}  // namespace

Installation::Installation(const fs::path& project, const test::TempFolder& workspace,
                           test::Environment variables)
    : workspace_(&workspace), program_(project / "build/bin/jobdock"), variables_(std::move(variables)) {
  fs::copy(project / "etc", workspace / "etc", fs::copy_options::recursive);
  fs::create_directories(plugin_folder());
  for (const fs::directory_entry& file : fs::directory_iterator(project / "build/plugins")) {
    if (file.path().extension() == ".so") fs::copy(file, plugin_folder());
  }

  // Every variable of etc/ is set, so that none of the user's own leads the demo to a real server. An
  // empty one stands for its default.
  variables_.insert({{"JOBDOCK_CONFIG", workspace / "etc"}, {"JOBDOCK_LISTEN", "127.0.0.1:0"}});
  for (const std::string& name : variables_used_in(workspace / "etc")) variables_.try_emplace(name);
  variables_["PATH"] = program_.parent_path().string() + ":" + Poco::Environment::get("PATH", "/usr/bin");

  std::ofstream file(variables_file());
  for (const auto& [name, value] : variables_) {
    file << "export " << name << "='" << Poco::replace(value, "'", R"('\'')") << "'\n";
  }
}

void Installation::start_host() {
  const std::string number = std::to_string(++hosts_started_);
  test::Command run_host = command({"run"}, "host-" + number + ".log");
  if (hosts_started_ > 1) run_host.environment["JOBDOCK_DATA"] = *workspace_ / ("var-" + number);
  Host& host = hosts_.emplace_back(run_host);
  wait_until("the host is ready", [&] { return host.process.out().find(" ready") != std::string::npos; });
  host.origin = origin_in(host.process.out());
}

void Installation::kill_first_host() {
  hosts_.front().process.signal(SIGKILL);
  hosts_.pop_front();
}

std::vector<std::string> Installation::origins() const {
  std::vector<std::string> origins;
  for (const Host& host : hosts_) origins.push_back(host.origin);
  return origins;
}

std::string Installation::jobdock(const Arguments& arguments) const {
  test::Exit exit = run(arguments);
  if (exit.code != 0) throw std::runtime_error("jobdock " + arguments.at(0) + " failed:\n" + exit.out);
  return std::move(exit.out);
}

void Installation::show(const Arguments& arguments, int exit_code) const {
  std::cout << "\n    $ jobdock";
  for (const std::string& argument : arguments) std::cout << " " << argument;
  std::cout << "\n";
  const test::Exit exit = run(arguments);
  std::istringstream lines(exit.out);
  for (std::string line; std::getline(lines, line);) std::cout << "    " << line << "\n";
  std::cout << "\n";
  if (exit.code != exit_code) {
    throw std::runtime_error("that command ended with code " + std::to_string(exit.code) + ", not " +
                             std::to_string(exit_code));
  }
}

void Installation::check_hosts() {
  for (Host& host : hosts_) {
    if (host.process.running()) continue;
    throw std::runtime_error(program_.string() + " exited with code " +
                             std::to_string(host.process.join().code) + ". Its log ends:\n" +
                             test::last_lines(host.process.out()));
  }
}

void Installation::wait_until(const std::string& what, const std::function<bool()>& condition) {
  const auto holds = [&] {
    check_hosts();
    return condition();
  };
  try {
    test::wait_until(what, holds, std::chrono::minutes(1));
  } catch (const test::WaitTimeout& error) {
    throw test::WaitTimeout(error.what() + (". The host's log ends:\n" + end_of_log()));
  }
}

// The inbox is read first, as messages move from there to the queues.
bool Installation::idle() const {
  const auto get = [&](const std::string& path) {
    return JsonClient(hosts_.back().origin).call({"GET", path});
  };
  if (get("/v1/inbox").at("depth") != 0) return false;
  const nlohmann::json queues = get("/v1/queues");
  return std::all_of(queues.begin(), queues.end(), [](const nlohmann::json& queue) {
    return queue.at("waiting") == 0 && (queue.at("delayed") == 0 || queue.at("name") == "closing") &&
           queue.at("running") == 0;
  });
}

void Installation::wait_until_idle() {
  wait_until("the queues are empty", [&] { return idle(); });
}

test::Command Installation::command(const Arguments& arguments, const std::string& log) const {
  Arguments words{program_.filename()};  // the PATH of the variables leads to it
  words.insert(words.end(), arguments.begin(), arguments.end());
  return {.arguments = words, .environment = variables_, .log = *workspace_ / log, .end_signal = SIGTERM};
}

test::Exit Installation::run(const Arguments& arguments) const {
  return test::ChildProcess(command(arguments, "command.out")).join();
}

}  // namespace demo
