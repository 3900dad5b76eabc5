#include "config/variables.hpp"

#include <cstdlib>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "system/files.hpp"

namespace jobdock::runner {
namespace {

// Editors add a line end, and some a byte order mark; neither is part of a secret.
std::string read_value_file(const std::filesystem::path& path) {
  try {
    std::string value = read_file(path, size_t{1} << 20);
    if (value.starts_with(byte_order_mark)) value.erase(0, byte_order_mark.size());
    value.erase(value.find_last_not_of("\r\n") + 1);
    if (!is_utf8(value)) throw BadInput(path.string() + " is not UTF-8; save it as UTF-8");
    return value;
  } catch (const std::system_error& error) {
    throw BadInput(error.what());
  }
}

std::string look_up(std::string_view reference, const std::filesystem::path& folder) {
  if (reference.find("${") != std::string_view::npos) throw BadInput("one ${...} cannot hold another");
  if (reference.starts_with("file:")) return read_value_file(folder / reference.substr(5));

  const size_t split = reference.find(":-");
  const std::string name(reference.substr(0, split));
  const char* value = std::getenv(name.c_str());
  if (split != std::string_view::npos && (value == nullptr || *value == '\0')) {
    return std::string(reference.substr(split + 2));
  }
  if (value == nullptr) {
    throw BadInput(cat("the environment variable ", quote(name),
                       " is not set; set it, or give a default as in ${NAME:-default}"));
  }
  if (!is_utf8(value))
    throw BadInput(cat("the environment variable ", quote(name), " is not UTF-8; convert it"));
  return value;
}

}  // namespace

std::string expand_variables(std::string_view text, const std::filesystem::path& folder) {
  std::string out;
  for (size_t open = 0; (open = text.find("${")) != std::string_view::npos;) {
    const bool escaped = open > 0 && text[open - 1] == '$';
    out += text.substr(0, open);
    text.remove_prefix(open + 2);
    if (escaped) {
      out += '{';
      continue;
    }
    const size_t close = text.find('}');
    if (close == std::string_view::npos) throw BadInput("a ${ is never closed; add the }, or write $${");
    out += look_up(text.substr(0, close), folder);
    text.remove_prefix(close + 1);
  }
  return out.append(text);
}

}  // namespace jobdock::runner
