#include "admin/alerts.hpp"
#include "admin/json_text.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "config/loader.hpp"
#include "monitor/delivery.hpp"

namespace jobdock::runner {
namespace {

// As a host reads it. Whoever tests one channel needs no other secret, so other problems are passed over.
AlertChannel read_with_secrets(const std::filesystem::path& folder, const std::string& name) {
  Problems problems;
  AlertChannel channel = read_bindings(folder, Reader::host, problems).alerts.channels.at(name);
  std::erase_if(problems,
                [&](const std::string& problem) { return !problem.starts_with(channel.where + "."); });
  if (channel.url.empty() && problems.empty()) {
    problems.push_back(channel.where + ".url: is empty, so the channel is off; set its webhook's URL");
  }
  if (!problems.empty()) throw ConfigError(std::move(problems));
  return channel;
}

ExitCode test_channel(const Arguments& arguments) {
  const std::filesystem::path folder = find_config_folder(arguments.text("--config"));
  const Config config = load_config(folder, Reader::command);
  const std::string name = arguments.text("CHANNEL");
  if (!config.bindings.alerts.channels.contains(name)) {
    throw BadInput(unknown_name("channel", name, names_of(config.bindings.alerts.channels)));
  }
  try {
    send_test_notice(name, read_with_secrets(folder, name), config.setup.name_space);
  } catch (const Undelivered& error) {
    throw Undelivered(cat("channel ", quote(name), " did not take the notice: ", error.what()));
  }
  print_line(arguments.json() ? JsonObject().text("channel", name).flag("delivered", true).take()
                              : printable(cat("channel ", quote(name), " took a test notice")));
  return ExitCode::success;
}

}  // namespace

Command alert_commands() {
  return {.name = "alert",
          .summary = "Test the alert channels",
          .examples = {"jobdock alert test chat"},
          .subcommands = {{"test",
                           "Send one notice to a channel, from this machine",
                           {positional("CHANNEL", "The channel's name")},
                           {"jobdock alert test chat"},
                           test_channel}}};
}

}  // namespace jobdock::runner
