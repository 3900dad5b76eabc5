#include "demo/installation.hpp"

#include <Poco/Environment.h>
#include <Poco/String.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <sstream>

#include "demo/http.hpp"
#include "demo/waiting.hpp"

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
    const std::string text = file.is_regular_file() ? read_file(file) : "";
    for (size_t start = text.find("${"); start != std::string::npos; start = text.find("${", start)) {
      start += 2;
      const size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", start);
      if (end > start) names.push_back(text.substr(start, end - start));
    }
  }
  return names;
}

}  // namespace

Installation::Installation(const fs::path& project, const Workspace& workspace, Variables variables)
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
  Variables variables = variables_;
  if (hosts_started_ > 1) variables["JOBDOCK_DATA"] = *workspace_ / ("var-" + number);
  Host& host = hosts_.emplace_back(command(variables, {"run"}), *workspace_ / ("host-" + number + ".log"));
  wait_until("the host is ready",
             [&] { return read_file(host.log_file).find(" ready") != std::string::npos; });
  host.origin = origin_in(read_file(host.log_file));
}

void Installation::kill_first_host() {
  hosts_.front().process.kill();
  hosts_.pop_front();
}

std::vector<std::string> Installation::origins() const {
  std::vector<std::string> origins;
  for (const Host& host : hosts_) origins.push_back(host.origin);
  return origins;
}

Installation::Output Installation::run(const Arguments& arguments) const {
  const fs::path file = *workspace_ / "command.out";
  const int exit_code = Process(command(variables_, arguments), file).wait();
  return {exit_code, read_file(file)};
}

std::string Installation::jobdock(const Arguments& arguments) const {
  Output output = run(arguments);
  if (output.exit_code != 0)
    throw std::runtime_error("jobdock " + arguments.at(0) + " failed:\n" + output.text);
  return std::move(output.text);
}

void Installation::show(const Arguments& arguments, int exit_code) const {
  std::cout << "\n    $ jobdock";
  for (const std::string& argument : arguments) std::cout << " " << argument;
  std::cout << "\n";
  const Output output = run(arguments);
  std::istringstream lines(output.text);
  for (std::string line; std::getline(lines, line);) std::cout << "    " << line << "\n";
  std::cout << "\n";
  if (output.exit_code != exit_code) {
    throw std::runtime_error("that command ended with code " + std::to_string(output.exit_code) + ", not " +
                             std::to_string(exit_code));
  }
}

void Installation::check_hosts() {
  for (Host& host : hosts_) {
    if (host.process.running()) continue;
    throw std::runtime_error(program_.string() + " exited with code " + std::to_string(host.process.wait()) +
                             ". Its log ends:\n" + end_of_file(host.log_file));
  }
}

void Installation::wait_until(const std::string& what, const std::function<bool()>& condition) {
  try {
    demo::wait_until(what, [&] {
      check_hosts();
      return condition();
    });
  } catch (const GaveUp& error) {
    throw GaveUp(error.what() + (". The host's log ends:\n" + end_of_file(log_file())));
  }
}

// The inbox is read first, as messages move from there to the queues.
bool Installation::idle() const {
  const auto get = [&](const std::string& path) {
    return Client(hosts_.back().origin).call({.method = "GET", .path = path});
  };
  if (get("/v1/inbox").at("depth") != 0) return false;
  const nlohmann::json queues = get("/v1/queues");
  return std::all_of(queues.begin(), queues.end(), [](const nlohmann::json& queue) {
    return queue.at("waiting") == 0 && queue.at("delayed") == 0 && queue.at("running") == 0;
  });
}

void Installation::wait_until_idle() {
  wait_until("the queues are empty", [&] { return idle(); });
}

Installation::Arguments Installation::command(const Variables& variables, const Arguments& arguments) const {
  Arguments words{"env"};
  for (const auto& [name, value] : variables) words.push_back(name + "=" + value);
  words.push_back(program_.filename());  // `env` finds it in the PATH that it sets
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

}  // namespace demo
