#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

std::string describe(const HostReport& host) {
  std::string text = printable(host.host) + "\n";
  const auto add = [&](std::string_view label, const std::vector<std::string>& lines) {
    for (const std::string& line : lines) text += cat("  ", label, printable_lines(line, "    "), "\n");
  };
  add("", host.changes);
  if (host.changes.empty()) text += "  nothing changed\n";
  add("refused: ", host.refusals);
  add("note: ", host.notes);
  return text;
}

}  // namespace

ExitCode print_fleet_report(const Arguments& arguments, const FleetReport& report) {
  if (arguments.json()) {
    print_line(to_json(report).take());
  } else {
    for (const HostReport& host : report.hosts) print(describe(host));
  }
  if (report.error.empty()) return ExitCode::success;
  complain(report.error);
  return ExitCode::failure;
}

}  // namespace jobdock::runner
