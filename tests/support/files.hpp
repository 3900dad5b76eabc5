#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace jobdock::test {

// A new, empty folder, removed with all that it holds.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// Replaces the file, and creates the folders above it.
void write_file(const std::filesystem::path& path, std::string_view content);
// A missing file reads as empty.
std::string read_file(const std::filesystem::path& path);
// Leaves out a last line that has no newline yet, as its writer may be in the middle of it.
std::vector<std::string> lines_of(std::string_view text);
// As many of them as suit an error message.
std::string last_lines(const std::string& text);

std::filesystem::path source_folder();
std::filesystem::path build_folder();

}  // namespace jobdock::test
