#include <string>
#include <string_view>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

// It follows the words before the cursor to a command. Where it offers nothing, bash offers files.
constexpr std::string_view bash_ending = R"bash(
  local command=jobdock word is_value='' current=${COMP_WORDS[COMP_CWORD]}
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $is_value ]]; then
      [[ $word == = ]] || is_value=''
    elif [[ "${options[$command]} " == *" $word "* ]]; then
      is_value=yes
    elif [[ "${commands[$command]} " == *" $word "* ]]; then
      command+=" $word"
    fi
  done
  local offers=${commands[$command]}
  [[ $current != -* ]] || offers="${options[$command]} ${flags[$command]}"
  COMPREPLY=()
  [[ $is_value ]] || mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$current")
}
complete -o default -F _jobdock jobdock
)bash";

// Each word has a space before it.
std::string bash_tables(const Command& command, const std::string& path) {
  std::string commands;
  std::string options = " --config";
  std::string flags = " --json --help";
  std::string below;
  for (const Parameter& parameter : command.parameters) {
    if (parameter.name.starts_with('-')) (parameter.value.empty() ? flags : options) += " " + parameter.name;
  }
  for (const Command& subcommand : command.subcommands) {
    commands += " " + subcommand.name;
    below += bash_tables(subcommand, cat(path, " ", subcommand.name));
  }
  const auto entry = [&](std::string_view table, std::string_view words) {
    return cat("  ", table, "['", path, "']='", words, "'\n");
  };
  return cat(entry("commands", commands), entry("options", options), entry("flags", flags), below);
}

}  // namespace

ExitCode print_completion(const Command& program, const Arguments& arguments) {
  if (const std::string shell = arguments.text("SHELL"); shell != "bash") {
    throw BadInput(cat("there is no completion for ", quote(shell), ", only for \"bash\""));
  }
  print(cat("_jobdock() {\n  local -A commands options flags\n", bash_tables(program, program.name),
            bash_ending));
  return ExitCode::success;
}

Command completion_command(ExitCode (*run)(const Arguments&)) {
  return {.name = "completion",
          .summary = "Print the script that completes commands and options in a shell",
          .parameters = {positional("SHELL", "bash")},
          .examples = {"source <(jobdock completion bash)"},
          .run = run};
}

}  // namespace jobdock::runner
