#include "config/document.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "config/variables.hpp"
#include "model/json_scan.hpp"
#include "model/message.hpp"
#include "model/text.hpp"
#include "system/files.hpp"

namespace jobdock::runner {
namespace {

constexpr size_t max_file_bytes = size_t{4} << 20;

std::string child_path(const std::string& parent, std::string_view key) {
  const bool plain = !key.empty() && key.size() <= max_name_bytes && !has_control_characters(key) &&
                     key.find_first_of(". ") == std::string_view::npos;
  return cat(parent, parent.empty() ? "" : ".", plain ? std::string(key) : quote(key));
}

// nlohmann's own message quotes the text it last read, which may be a password.
std::string explain(const Json::exception& error, std::string_view text) {
  if (!is_utf8(text)) return "it is not UTF-8; save it as UTF-8";
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return "it is empty; write {} at least";
  std::string_view what = error.what();
  what = what.substr(0, what.find("; last read"));
  what.remove_prefix(what.find("] ") + 2);
  const bool after_comma = what.find("unexpected '}'; expected string") != std::string_view::npos ||
                           what.find("unexpected ']'; expected '['") != std::string_view::npos;
  return cat(what, after_comma ? "; remove the comma before it" : "; correct the JSON there");
}

// Parses, and reports each key that an object has twice, which nlohmann would silently overwrite.
Json parse(const std::string& text, const Document& document) {
  struct Level {
    std::string path;
    std::set<std::string> keys;
  };
  std::vector<Level> levels;
  std::string path;
  const auto follow = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > max_data_depth) throw BadInput(cat("it nests deeper than ", max_data_depth, " levels"));
    if (event == Json::parse_event_t::object_start) {
      levels.push_back({path, {}});
    } else if (event == Json::parse_event_t::object_end) {
      path = levels.back().path;
      levels.pop_back();
    } else if (event == Json::parse_event_t::key) {
      const auto& key = value.get_ref<const std::string&>();
      path = child_path(levels.back().path, key);
      if (!levels.back().keys.insert(key).second) {
        Node(document, nullptr, path).report(cat("duplicate key ", quote(key), "; keep one of the two"));
      }
    }
    return true;
  };
  // nlohmann would take a NUL for the end of the file.
  if (text.find('\0') != std::string::npos)
    throw BadInput("it holds NUL bytes, as UTF-16 does; save it as UTF-8");
  try {
    return Json::parse(text, follow, true, true);
  } catch (const Json::exception& error) {
    throw BadInput(explain(error, text));
  }
}

}  // namespace

ConfigError::ConfigError(Problems problems)
    : BadInput(join(problems, "\n")), problems_(std::move(problems)) {}

Document::Document(std::filesystem::path file, std::filesystem::path folder, Need need, Problems& problems)
    : file_(std::move(file)), folder_(std::move(folder)), problems_(problems) {
  try {
    value_ = std::make_unique<Json>(parse(read_file(file_, max_file_bytes), *this));
  } catch (const BadInput& error) {
    root().report(error.what());
    readable_ = false;
  } catch (const std::system_error& error) {
    readable_ = need == Need::optional && error.code() == std::errc::no_such_file_or_directory;
    if (!readable_) problems_.emplace_back(error.what());
  }
}

Document::~Document() = default;

bool Node::is_object() const {
  return value_ != nullptr && value_->is_object();
}

bool Node::is_list() const {
  return value_ != nullptr && value_->is_array();
}

bool Node::is(bool literal) const {
  return value_ != nullptr && *value_ == literal;
}

Node Node::operator[](std::string_view key) const {
  const Json* member = nullptr;
  if (is_object()) {
    if (const auto found = value_->find(std::string(key)); found != value_->end()) member = &*found;
  }
  return {*document_, member, child_path(path_, key)};
}

bool Node::expect_object() const {
  if (value_ != nullptr && !is_object()) report(cat("must be an object, {...}, not ", value_->type_name()));
  return is_object();
}

bool Node::has_only(const std::vector<std::string_view>& keys) const {
  if (!expect_object()) return false;
  for (const auto& member : value_->items()) {
    if (std::ranges::count(keys, member.key()) == 0) report(unknown_name("key", member.key(), keys));
  }
  return true;
}

std::vector<std::pair<std::string, Node>> Node::named() const {
  std::vector<std::pair<std::string, Node>> members;
  if (!expect_object()) return members;
  for (const auto& member : value_->items()) {
    try {
      check_name(member.key(), "a name");
      members.emplace_back(member.key(), Node(*document_, &member.value(), child_path(path_, member.key())));
    } catch (const BadInput& error) {
      report(error.what());
    }
  }
  return members;
}

std::vector<Node> Node::one_or_more() const {
  if (value_ == nullptr) return {};
  if (!is_list()) return {*this};
  if (value_->empty()) report("the list is empty; put a value in it, or remove the key");
  std::vector<Node> elements;
  for (const Json& element : *value_) {
    elements.emplace_back(*document_, &element, cat(path_, "[", elements.size(), "]"));
  }
  return elements;
}

std::optional<std::string> Node::text() const {
  if (value_ == nullptr) return std::nullopt;
  if (!value_->is_string()) {
    report(cat("must be a string, in quotes, not ", value_->type_name()));
    return std::nullopt;
  }
  try {
    return expand_variables(value_->get_ref<const std::string&>(), document_->folder_);
  } catch (const BadInput& error) {
    report(error.what());
    return std::nullopt;
  }
}

std::optional<std::string> Node::scalar() const {
  return value_ != nullptr && value_->is_number() ? dump(*value_) : text();
}

std::string Node::name() const {
  if (value_ == nullptr) report("is missing; add it");
  const auto checked_name = [](const std::string& name) {
    check_name(name, "the name");
    return name;
  };
  return parsed(checked_name).value_or("");
}

std::string Node::one_of(const std::vector<std::string_view>& choices, std::string_view fallback) const {
  const std::optional<std::string> choice = text();
  if (choice && std::ranges::count(choices, *choice) != 0) return *choice;
  if (choice) report(unknown_name("value", *choice, choices));
  return std::string(fallback);
}

int Node::integer(int fallback, int min, int max) const {
  if (value_ == nullptr) return fallback;
  // A string is allowed, so that the number can come from the environment.
  const std::optional<std::string> written = value_->is_string() ? text() : canonical_scalar(dump(*value_));
  if (!written) return fallback;
  const std::optional<int64_t> value = parse_integer(*written);
  if (value && *value >= min && *value <= max) return static_cast<int>(*value);
  report(cat("must be a whole number from ", min, " to ", max));
  return fallback;
}

double Node::number(double fallback, double min, double max) const {
  if (value_ == nullptr) return fallback;
  const std::optional<std::string> written = value_->is_string() ? text() : dump(*value_);
  if (!written) return fallback;
  double value = 0;
  const char* end = written->data() + written->size();
  const std::from_chars_result read = std::from_chars(written->data(), end, value);
  if (read.ec == std::errc() && read.ptr == end && value >= min && value <= max) return value;
  report((std::ostringstream() << "must be a number from " << min << " to " << max).str());
  return fallback;
}

bool Node::boolean(bool fallback) const {
  if (value_ == nullptr) return fallback;
  if (value_->is_boolean()) return value_->get<bool>();
  report("must be true or false, without quotes");
  return fallback;
}

Millis Node::duration(Millis fallback, Millis min) const {
  const std::optional<Millis> value = parsed(parse_duration);
  if (value && *value < min) report(cat("must be at least ", format_duration(min)));
  return value.value_or(fallback);
}

Json Node::expanded() const {
  if (value_->is_string()) return text().value_or("");
  Json copy = *value_;
  if (!copy.is_structured()) return copy;
  for (const auto& part : copy.items()) {
    part.value() = Node(*document_, &part.value(), child_path(path_, part.key())).expanded();
  }
  return copy;
}

std::string Node::json() const {
  return dump(expanded());
}

std::string Node::source() const {
  return dump(*value_);
}

std::string Node::where() const {
  return cat(document_->file_.string(), path_.empty() ? "" : ": ", path_);
}

void Node::report(std::string_view problem) const {
  document_->problems_.push_back(cat(where(), ": ", problem));
}

}  // namespace jobdock::runner
