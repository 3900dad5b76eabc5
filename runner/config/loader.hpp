// The one loader behind `run`, `check`, `reload` and every other command.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "config/bindings.hpp"
#include "config/document.hpp"
#include "config/setup.hpp"

namespace jobdock::runner {

// A command skips what only a host uses (`http`, `plugins`, the jobs' `settings` and the channels' `url` and
// `secret`), so that the person who runs it needs none of those secrets.
enum class Reader { host, command };

struct Config {
  Setup setup;
  Bindings bindings;
  // The folder as it was named, with its links unresolved: a deploy may point one at a new release.
  std::filesystem::path source;
};

// `given` if it is not empty, then $JOBDOCK_CONFIG, then ./etc, then /etc/jobdock. Throws BadInput.
std::filesystem::path find_config_folder(const std::string& given);

// `folder` made absolute, with no link resolved, not even one that the current directory was entered by.
std::filesystem::path absolute_as_named(const std::filesystem::path& folder);

// Throws ConfigError, with every problem in every file.
Config load_config(const std::filesystem::path& folder, Reader reader);

// The halves of load_config. Each adds to `problems`, and returns what it could read.
Setup read_setup(const std::filesystem::path& folder, Reader reader, Problems& problems);
Bindings read_bindings(const std::filesystem::path& folder, Reader reader, Problems& problems);

// One line for each definition that was added, changed or removed. No line shows a value.
std::vector<std::string> describe_changes(const ByName<std::string>& before,
                                          const ByName<std::string>& after);

}  // namespace jobdock::runner
