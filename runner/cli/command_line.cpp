#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

// Each level takes the common two, so that they may stand anywhere.
std::vector<Parameter> parameters_of(const Command& command) {
  std::vector<Parameter> parameters = command.parameters;
  parameters.push_back(
      {"--config", "DIR", "The config folder (default: $JOBDOCK_CONFIG, ./etc, /etc/jobdock)"});
  parameters.push_back({"--json", "", "Print JSON"});
  return parameters;
}

void declare(CLI::App& app, const Parameter& parameter) {
  const bool is_named = parameter.name.starts_with('-');
  if (is_named && parameter.value.empty()) {
    app.add_flag(parameter.name)->description(parameter.help)->disable_flag_override();
    return;
  }
  CLI::Option* option = app.add_option(parameter.name)->description(parameter.help);
  option->option_text(is_named ? parameter.value : " ")->take_all();
  option->required(parameter.count == Parameter::Count::required);
  if (parameter.count == Parameter::Count::any) option->expected(0, -1)->allow_extra_args();
}

void declare(CLI::App& app, const Command& command) {
  // Extras are refused later, with a hint.
  app.allow_extras()->require_subcommand(0, 1);
  app.footer(command.examples.empty() ? "" : "Examples:\n  " + join(command.examples, "\n  "));
  for (const Parameter& parameter : parameters_of(command)) declare(app, parameter);
  for (const Command& subcommand : command.subcommands) {
    declare(*app.add_subcommand(subcommand.name, subcommand.summary)->group("Commands"), subcommand);
  }
}

// One word of a command's name, as declared and as parsed.
struct Level {
  const Command& command;
  const CLI::App& app;
};

std::vector<Level> chosen_levels(const Command& program, const CLI::App& root) {
  std::vector<Level> levels{{program, root}};
  while (!levels.back().app.get_subcommands().empty()) {
    const CLI::App& app = *levels.back().app.get_subcommands().front();
    levels.push_back(
        {*std::ranges::find(levels.back().command.subcommands, app.get_name(), &Command::name), app});
  }
  return levels;
}

[[noreturn]] void refuse(const std::vector<Level>& levels, std::string_view problem) {
  std::vector<std::string> words;
  for (const Level& level : levels) words.push_back(level.command.name);
  throw BadInput(cat(problem, "\nsee `", join(words, " "), " --help`"));
}

std::string describe_extra(const Command& command, const std::string& extra) {
  std::vector<std::string> names;
  if (extra.starts_with('-')) {
    for (const Parameter& parameter : parameters_of(command)) {
      if (parameter.name.starts_with('-')) names.push_back(parameter.name);
    }
    return unknown_name("option", extra.substr(0, extra.find('=')), {names.begin(), names.end()});
  }
  for (const Command& subcommand : command.subcommands) names.push_back(subcommand.name);
  if (!names.empty()) return unknown_name("command", extra, {names.begin(), names.end()});
  return cat("one argument too many: ", quote(extra), "; put quotes around one that holds spaces");
}

void refuse_extras(const std::vector<Level>& levels) {
  for (const Level& level : levels) {
    for (const std::string& extra : level.app.remaining()) {
      if (extra != "--") refuse(levels, describe_extra(level.command, extra));
    }
  }
}

// An unset shell variable, quoted or not, must not pass for an absent filter or id.
bool is_missing(const std::string& value, const CLI::App& app) {
  return value.empty() || (value.starts_with("--") && app.get_option_no_throw(value) != nullptr);
}

Arguments collect(const std::vector<Level>& levels) {
  Arguments arguments;
  for (const Level& level : levels) {
    for (const Parameter& parameter : parameters_of(level.command)) {
      const std::vector<std::string>& values = level.app.get_option(parameter.name)->results();
      for (const std::string& value : values) {
        if (is_missing(value, level.app)) refuse(levels, parameter.name + " is empty");
      }
      if (values.size() > 1 && !parameter.value.empty()) refuse(levels, parameter.name + " is given twice");
      if (!values.empty()) arguments.add(parameter.name, values);
    }
  }
  return arguments;
}

// In the reverse order, as CLI11 takes them.
std::vector<std::string> words_to_parse(std::span<const char* const> given) {
  std::vector<std::string> words;
  for (const std::string_view word : given.subspan(1)) {
    // After "--id=", CLI11 would take the next word for the value.
    const bool lacks_value = word.starts_with("--") && word.find('=') == word.size() - 1;
    words.emplace_back(word == "help" && words.empty() ? "--help" : word);
    if (lacks_value) words.emplace_back();
  }
  return {words.rbegin(), words.rend()};
}

}  // namespace

ExitCode run_command_line(const Command& program, std::span<const char* const> words) {
  CLI::App app(program.summary, program.name);
  app.get_formatter()->column_width(24);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("--version", program.name + " " JOBDOCK_VERSION, "Print the version");
  declare(app, program);
  try {
    app.parse(words_to_parse(words));
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return ExitCode::success;
  } catch (const CLI::CallForVersion& version) {
    print_line(version.what());
    return ExitCode::success;
  } catch (const CLI::ParseError& error) {
    // A misspelt option explains why the right one is missing.
    refuse_extras(chosen_levels(program, app));
    refuse(chosen_levels(program, app), error.what());
  }

  const std::vector<Level> levels = chosen_levels(program, app);
  refuse_extras(levels);
  const Command& command = levels.back().command;
  if (command.run != nullptr) return command.run(collect(levels));
  print_error(app.help());
  return ExitCode::bad_usage;
}

}  // namespace jobdock::runner
