#include "support/files.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

namespace jobdock::test {

TempFolder::TempFolder() {
  std::string name = absolute(std::filesystem::temp_directory_path() / "jobdock-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + name);
  }
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  if (!(file << content << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  return lines;
}

std::string last_lines(const std::string& text) {
  constexpr size_t bytes_shown = 3000;
  return text.size() <= bytes_shown ? text : text.substr(text.find('\n', text.size() - bytes_shown) + 1);
}

std::filesystem::path source_folder() {
  return SOURCE_FOLDER;
}

std::filesystem::path build_folder() {
  return BUILD_FOLDER;
}

}  // namespace jobdock::test
