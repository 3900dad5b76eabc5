#include "demo/workspace.hpp"

#include <cstdlib>
#include <fstream>
#include <system_error>

namespace demo {

Workspace::Workspace() {
  std::string name =
      std::filesystem::absolute(std::filesystem::temp_directory_path() / "jobdock-demo-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + name);
  }
  path_ = name;
}

Workspace::~Workspace() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string end_of_file(const std::filesystem::path& path) {
  constexpr size_t shown_bytes = 3000;
  const std::string text = read_file(path);
  return text.size() <= shown_bytes ? text : text.substr(text.find('\n', text.size() - shown_bytes) + 1);
}

}  // namespace demo
