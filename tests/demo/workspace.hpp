#pragma once

#include <filesystem>
#include <string>

namespace demo {

// A temporary folder, removed with all that it holds.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// A missing file reads as empty.
std::string read_file(const std::filesystem::path& path);
// The file's last lines, for an error message.
std::string end_of_file(const std::filesystem::path& path);

}  // namespace demo
