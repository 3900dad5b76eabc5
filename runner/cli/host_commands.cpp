// run, check, reload and host list.
#include <sstream>

#include "admin/hosts.hpp"
#include "admin/json_text.hpp"
#include "cli/commands.hpp"
#include "cli/servers.hpp"
#include "cli/terminal.hpp"
#include "host/check.hpp"
#include "host/run.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

Config load_for_host(const Arguments& arguments) {
  return load_config(find_config_folder(arguments.text("--config")), Reader::host);
}

ExitCode run(const Arguments& arguments) {
  HostOptions options{.watch = arguments.has("--watch")};
  std::istringstream queues(arguments.text("--queues"));
  for (std::string queue; std::getline(queues, queue, ',');) options.queues.insert(queue);
  Config config = load_for_host(arguments);
  if (arguments.json()) config.setup.log.json = true;
  run_host(std::move(config), options);
  return ExitCode::success;
}

std::string to_json(const CheckReport& report) {
  const std::string plugins = json_array(report.plugins, [](const CheckReport::Plugin& plugin) {
    return JsonObject()
        .text("name", plugin.name)
        .text("version", plugin.version)
        .text("sha256", plugin.sha256)
        .json("jobs", json_array(plugin.jobs, json_string))
        .take();
  });
  return JsonObject()
      .flag("ok", report.problems.empty())
      .json("plugins", plugins)
      .json("problems", json_array(report.problems, json_string))
      .take();
}

void print_plugins(const CheckReport& report) {
  if (report.plugins.empty()) return;
  TextTable table({{"PLUGIN"}, {"VERSION"}, {"JOBS"}});
  for (const CheckReport::Plugin& plugin : report.plugins) {
    table.add({plugin.name, plugin.version, join(plugin.jobs, ", ")});
  }
  table.flush();
}

ExitCode check(const Arguments& arguments) {
  CheckReport report;
  std::string summary;
  try {
    const Config config = load_for_host(arguments);
    report = check_host(config);
    summary = cat(config.setup.folder.string(),
                  " is valid: ", plural(std::ssize(config.bindings.routes.events), "event"), ", ",
                  plural(std::ssize(config.bindings.queues), "queue"), ", ",
                  plural(std::ssize(report.plugins), "plugin"));
  } catch (const ConfigError& error) {
    report.problems = error.problems();
  }
  if (arguments.json()) {
    print_line(to_json(report));
  } else {
    print_plugins(report);
    for (const std::string& problem : report.problems) complain(problem);
    if (report.problems.empty()) print_line(printable(summary));
  }
  return report.problems.empty() ? ExitCode::success : ExitCode::bad_usage;
}

ExitCode reload(const Arguments& arguments) {
  const std::optional<int64_t> canary = arguments.integer("--canary");
  const FleetReport report =
      reload_hosts(Servers(arguments).redis(), canary, {}, ProgressLine("reloading", "host").callback());
  return print_fleet_report(arguments, report);
}

void print_hosts(const std::vector<HostView>& hosts) {
  if (hosts.empty()) return print_line("no host is running");
  TextTable table({{"HOST"}, {"STATE"}, {"VERSION"}, {"STARTED"}, {"URL"}, {"REVISION"}, {"WORKERS"}});
  for (const HostView& host : hosts) {
    std::vector<std::string> workers;
    for (const auto& [queue, count] : host.workers) workers.push_back(cat(queue, "=", count));
    table.add({host.name, host.state, host.version, friendly_time(parse_time(host.started_at)), host.url,
               host.revision + (host.files_differ ? " (differs)" : ""), join(workers, " ")});
  }
  table.flush();
  for (const HostView& host : hosts) {
    if (!host.stalled.empty()) complain(cat("on ", host.name, ", ", host.stalled));
    if (!host.files_differ) continue;
    complain(cat("the files of ", host.name, " differ from the revision by which all hosts route; ",
                 "give every host the same files, and reload"));
  }
}

ExitCode show_hosts(const Arguments& arguments) {
  const std::vector<HostView> hosts = list_hosts(Servers(arguments).redis());
  if (arguments.json()) {
    print_line(to_json(hosts));
  } else {
    print_hosts(hosts);
  }
  return ExitCode::success;
}

}  // namespace

Command run_command() {
  return {"run",
          "Start a host: SIGTERM drains it, and SIGHUP reloads it",
          {{"--watch", "", "Reload when the config or a plugin changes"},
           {"--queues", "A,B", "Serve only these queues"}},
          {"jobdock run --watch", "jobdock run --config /etc/jobdock --queues notify,erp"},
          run};
}

Command check_command() {
  return {"check",
          "Load the config and the plugins as a host would, and report every problem",
          {},
          {"jobdock check", "jobdock check --config /etc/jobdock && jobdock reload"},
          check};
}

Command reload_command() {
  return {"reload",
          "Make every host load its events and plugins again, and wait for all",
          {{"--canary", "PERCENT", "Give changed plugins only this share of their jobs"}},
          {"jobdock reload", "jobdock reload --canary 10"},
          reload};
}

Command host_commands() {
  return {.name = "host",
          .summary = "List the running hosts",
          .examples = {"jobdock host list"},
          .subcommands = {
              {"list", "Show each running host and its workers", {}, {"jobdock host list"}, show_hosts}}};
}

}  // namespace jobdock::runner
