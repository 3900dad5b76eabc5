// A command as plain data, so that only cli/command_line.cpp needs CLI11.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/bindings.hpp"

namespace jobdock::runner {

enum class ExitCode { success, failure, bad_usage };

struct Parameter {
  enum class Count { optional, required, any };

  std::string name;   // "--queue", or "EVENT" for one that is told by its position
  std::string value;  // what help calls an option's value; empty for a flag
  std::string help;
  Count count = Count::optional;
};

inline Parameter positional(std::string name, std::string help) {
  return {std::move(name), "", std::move(help), Parameter::Count::required};
}

// What was given for each parameter, by its name. No value is empty.
class Arguments {
 public:
  void add(const std::string& name, std::vector<std::string> values) { values_[name] = std::move(values); }

  bool has(std::string_view name) const { return values_.contains(name); }
  // Empty if it is absent.
  std::string text(std::string_view name) const { return has(name) ? all(name).back() : ""; }
  std::vector<std::string> all(std::string_view name) const;
  // Both throw BadInput for what is no whole number.
  std::optional<int64_t> integer(std::string_view name) const;
  std::vector<int64_t> integers(std::string_view name) const;

  bool json() const { return has("--json"); }

 private:
  ByName<std::vector<std::string>> values_;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;
  std::vector<std::string> examples;
  // Throws BadInput for bad usage or config, and any other exception for a failure. Null for a group.
  ExitCode (*run)(const Arguments& arguments) = nullptr;
  std::vector<Command> subcommands;
};

// Runs the command that `words` name, or prints the help or version that they ask for. The first word is the
// program's own name. Throws BadInput for bad usage, and whatever the command throws.
ExitCode run_command_line(const Command& program, std::span<const char* const> words);

}  // namespace jobdock::runner
