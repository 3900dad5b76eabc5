#include "support/deployment.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>

namespace jobdock::test {
namespace {

using nlohmann::json;

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Arguments with_default(const Arguments& arguments, const std::string& option, const std::string& value) {
  return std::ranges::count(arguments, option) > 0 ? arguments : arguments + Arguments{option, value};
}

Arguments with_queue(const Arguments& options) {
  return with_default(options, "--queue", "work");
}

// In one step, as a host may be reading or watching the file.
void replace_file(const std::filesystem::path& file, std::string_view content) {
  const std::filesystem::path draft = file.string() + ".draft";
  write_file(draft, content);
  rename(draft, file);
}

void patch_file(const std::filesystem::path& file, const json& patch) {
  json content =
      exists(file) ? json::parse(read_file(file), nullptr, true, /*ignore_comments=*/true) : json::object();
  content.merge_patch(patch);
  replace_file(file, content.dump(2));
}

Exit require_success(const std::string& command, Exit exit) {
  if (exit.code == 0) return exit;
  std::ostringstream message;
  message << "jobdock " << command << " failed: " << exit;
  throw std::runtime_error(message.str());
}

// Leaves the data folder as a host leaves it that has run these plugins, and touches none of the test's
// servers.
void run_an_earlier_host(const Command& command, const std::filesystem::path& etc) {
  const std::string setup = read_file(etc / "jobdock.json");
  const std::string events = read_file(etc / "events.json");
  const RedisServer redis;
  const TempFolder folder;
  patch_file(etc / "jobdock.json", {{"redis", redis.url()},
                                    {"database", "sqlite:" + (folder / "jobdock.db").string()},
                                    {"outbox", false},
                                    {"http", false},
                                    {"log", {{"level", "info"}, {"format", "json"}}}});
  patch_file(etc / "events.json", {{"imports", nullptr}, {"alerts", nullptr}, {"schedules", nullptr}});
  const Host host(command);
  host.wait_for("ready");
  host.stop();
  replace_file(etc / "jobdock.json", setup);
  replace_file(etc / "events.json", events);
}

void print_log(const Host& host) {
  constexpr size_t lines_shown = 60;
  constexpr size_t bytes_shown = 600;
  const std::vector<std::string> lines = lines_of(host.log());
  std::cout << "---- the end of the log of host " << host.process().pid() << '\n';
  for (size_t line = lines.size() - std::min(lines.size(), lines_shown); line < lines.size(); ++line) {
    std::cout << lines[line].substr(0, bytes_shown) << '\n';
  }
}

}  // namespace

Deployment::Deployment(Arguments redis_options)
    : redis_(std::move(redis_options)), probe_(folder_ / "probe") {
  configure({{"redis", redis_.url()}, {"http", {{"listen", "127.0.0.1:0"}}}, {"log", {{"format", "json"}}}});
  configure_events(R"({
    "events": {"Ping": {"listeners": {"OnPing": {"job": "Probe", "queue": "work"}}}},
    "queues": {"work": {}}
  })"_json);
  install_plugin("probe");
}

Deployment::~Deployment() {
  if (HasFailure()) std::ranges::for_each(hosts_, print_log);
}

void Deployment::configure(const json& patch) const {
  patch_file(etc() / "jobdock.json", patch);
}

void Deployment::configure_events(const json& patch) const {
  patch_file(etc() / "events.json", patch);
}

Database& Deployment::use_database(Engine engine) {
  database_ = Database::create(engine);
  configure({{"database", database_->url()}});
  return *database_;
}

void Deployment::install_plugin(const std::string& name) const {
  replace_file(etc() / "plugins" / (name + ".so"), read_file(canonical(built_plugin(name))));
}

void Deployment::install_plugin(const std::string& name, const std::string& version) const {
  replace_file(etc() / "plugins" / (name + ".so"), with_version(read_file(built_plugin(name)), version));
}

std::filesystem::path Deployment::copy_of_etc() const {
  std::filesystem::path other = folder_ / "other-etc";
  copy(etc(), other, std::filesystem::copy_options::recursive);
  patch_file(other / "jobdock.json", {{"data", "../other-var"}});
  return other;
}

std::filesystem::path Deployment::built_plugin(const std::string& name) {
  const std::filesystem::path test_plugin = build_folder() / "tests/plugins" / (name + ".so");
  return exists(test_plugin) ? test_plugin : build_folder() / "plugins" / (name + ".so");
}

Host& Deployment::start_host(const Arguments& arguments, const Environment& environment) {
  if (hosts_.empty() && std::getenv("JOBDOCK_TEST_RESTARTED") != nullptr) {
    Command earlier = command(Arguments{"run"} + arguments);
    earlier.environment = environment;
    run_an_earlier_host(earlier, etc());
  }
  Host& host = launch_host(arguments, environment);
  host.wait_for("ready");
  return host;
}

Host& Deployment::launch_host(const Arguments& arguments, const Environment& environment) {
  Command run_host = command(Arguments{"run"} + arguments);
  run_host.environment = environment;
  return hosts_.emplace_back(run_host);
}

Command Deployment::command(const Arguments& arguments) const {
  return {.arguments = Arguments{build_folder() / "bin/jobdock"} + with_default(arguments, "--config", etc()),
          .directory = folder_.path()};
}

Exit Deployment::cli(const Arguments& arguments, const std::string& input) const {
  Command with_input = command(arguments);
  with_input.input = input;
  return run(with_input);
}

json Deployment::cli_json(Arguments arguments) const {
  arguments.emplace_back("--json");
  return require_success(arguments.front(), cli(arguments)).json();
}

json Deployment::emit(const std::string& event, const std::string& data, const Arguments& options) const {
  return cli_json(Arguments{"emit", event, data} + options);
}

json Deployment::enqueue(const std::string& job, const std::string& data, const Arguments& options) const {
  return cli_json(Arguments{"enqueue", job, data} + with_queue(options));
}

void Deployment::enqueue_all(const std::string& job, const std::vector<std::string>& data,
                             const Arguments& options) const {
  std::string input;
  for (const std::string& line : data) input.append(line).push_back('\n');
  require_success("enqueue", cli(Arguments{"enqueue", job, "-"} + with_queue(options), input));
}

void Deployment::push_to_inbox(const std::string& message) const {
  redis_.call({"RPUSH", "{jobdock}:inbox", message});
}

json Deployment::queue(const std::string& name) const {
  for (const json& entry : cli_json({"queue", "list"})) {
    if (entry.at("name") == name) return entry;
  }
  throw std::runtime_error("`queue list` has no queue " + name);
}

void Deployment::wait_for_queue(const json& expected, const std::string& name) const {
  const auto same_fields = [&] {
    const json entry = queue(name);
    json fields;
    for (const auto& field : expected.items()) fields[field.key()] = entry.at(field.key());
    return fields;
  };
  wait_until_equal("the queue " + name, same_fields, expected);
}

json Deployment::wait_for_failed(size_t count) const {
  json rows;
  const auto listed = [&] {
    rows = cli_json({"failed", "list", "--limit", std::to_string(count + 1)});
    return rows.size();
  };
  wait_until_equal("the number of failed rows", listed, count);
  return rows;
}

std::vector<json> Deployment::plugin_entries(const std::string& name, const std::string& state) const {
  std::vector<json> entries = cli_json({"plugin", "list"});
  std::erase_if(entries,
                [&](const json& entry) { return entry.at("name") != name || entry.at("state") != state; });
  return entries;
}

json Deployment::run_one(const std::string& job, const std::string& data, const Arguments& options) const {
  const json id = enqueue(job, data, options).at("id");
  json found;
  wait_until("a job of " + job + " has started", [&] {
    const std::vector<json> runs = probe_.runs();
    const auto run = std::ranges::find(runs, id, [](const json& each) { return each.at("id"); });
    if (run != runs.end()) found = *run;
    return run != runs.end();
  });
  return found;
}

}  // namespace jobdock::test
