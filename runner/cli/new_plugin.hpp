// `jobdock plugin new`.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/embedded_file.hpp"

namespace jobdock::runner {

// sdk/template, as the build found it.
std::span<const EmbeddedFile> template_files();

struct NewPlugin {
  std::string job;
  std::string try_arguments;  // what follows the job in `plugin try`
  std::vector<std::string> files;
};

// Writes a project into the folder `name`. `with` is empty, or lists "sql" and "http" with commas between.
// Throws BadInput if the name cannot be that of a file, a CMake target and a class, and Refused if the folder
// exists and is not empty.
NewPlugin write_new_plugin(const std::string& name, const std::string& with);

}  // namespace jobdock::runner
