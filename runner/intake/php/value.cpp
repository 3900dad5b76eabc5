#include "intake/php/value.hpp"

#include <algorithm>

#include "model/errors.hpp"
#include "model/json_scan.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

class Unserializer {
 public:
  explicit Unserializer(std::string_view text) : size_(text.size()), rest_(text) {}

  PhpValues read() && {
    read_value(0);
    if (!rest_.empty()) refuse("more follows the value");
    return std::move(values_);
  }

 private:
  using Kind = PhpValue::Kind;

  size_t read_value(int depth) {
    if (skip("N;")) return add(Kind::null, {});
    if (skip("b:0;")) return add(Kind::boolean, "0");
    if (skip("b:1;")) return add(Kind::boolean, "1");
    if (skip("i:")) return add(Kind::integer, read_integer());
    if (skip("d:")) return add(Kind::real, read_real());
    if (skip("s:")) return add(Kind::string, read_string(";"));
    if (skip("E:")) return add(Kind::enum_case, read_case());
    if (skip("a:")) return read_members(add(Kind::array, {}), depth + 1);
    if (skip("O:")) return read_members(add(Kind::object, read_string(":")), depth + 1);
    // PHP numbers a second mention of an object, but not of a variable.
    if (skip("r:")) return numbered_.emplace_back(read_reference());
    if (skip("R:")) return read_reference();
    if (skip("C:")) {
      throw BadInput(cat("it holds a ", quote(read_string(":")), ", whose format only that class can read"));
    }
    refuse("a value should start here");
  }

  size_t add(Kind kind, std::string_view text) {
    values_.push_back({kind, text});
    return numbered_.emplace_back(values_.size() - 1);
  }

  // Nothing is reserved for the count, which may be a lie.
  size_t read_members(size_t owner, int depth) {
    if (depth > max_data_depth) throw TooLarge(cat("it nests deeper than ", max_data_depth, " levels"));
    size_t count = read_count(':');
    expect("{");
    for (; count > 0; --count) {
      const std::string_view key = read_key();
      const size_t value = read_value(depth);
      values_[owner].members.push_back({key, value});
    }
    expect("}");
    return owner;
  }

  std::string_view read_key() {
    if (skip("i:")) return read_integer();
    if (skip("s:")) return read_string(";");
    refuse("a key should start here");
  }

  size_t read_reference() {
    const size_t number = read_count(';');
    if (number == 0 || number > numbered_.size()) refuse("it refers to a value that has not come");
    return numbered_[number - 1];
  }

  std::string_view read_case() {
    const std::string_view name = read_string(";");
    const size_t colon = name.find(':');
    if (colon == std::string_view::npos) refuse("an enum has no case");
    return name.substr(colon + 1);
  }

  std::string_view read_string(std::string_view end) {
    const size_t length = read_count(':');
    expect("\"");
    if (length > rest_.size()) refuse("a string is longer than the rest of the text");
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length);
    expect("\"");
    expect(end);
    return text;
  }

  std::string_view read_integer() {
    const std::string_view text = read_until(';');
    const std::optional<int64_t> number = parse_integer(text);
    if (!number || cat(*number) != text) refuse("an integer is not as PHP writes one");
    return text;
  }

  std::string_view read_real() {
    const std::string_view text = read_until(';');
    const bool is_finite =
        text.find_first_not_of("0123456789+-.Ee") == std::string_view::npos && is_json(text);
    if (!is_finite && text != "INF" && text != "-INF" && text != "NAN") {
      refuse("a float is not as PHP writes one");
    }
    return text;
  }

  size_t read_count(char end) {
    const int64_t count = parse_integer(read_until(end)).value_or(-1);
    if (count < 0) refuse("a count is no whole number");
    return count;
  }

  std::string_view read_until(char end) {
    const std::string_view text = rest_.substr(0, rest_.find(end));
    rest_.remove_prefix(text.size());
    expect({&end, 1});
    return text;
  }

  bool skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  void expect(std::string_view text) {
    if (!skip(text)) refuse(cat(quote(text), " is missing"));
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    throw Malformed(cat("it is no PHP serialization at byte ", size_ - rest_.size() + 1, ": ", problem));
  }

  size_t size_;
  std::string_view rest_;
  PhpValues values_;
  std::vector<size_t> numbered_;  // the values as references count them
};

}  // namespace

const PhpValue::Member* PhpValue::find(std::string_view key) const {
  const auto found = std::ranges::find(members, key, &Member::key);
  return found == members.end() ? nullptr : &*found;
}

PhpValues unserialize(std::string_view text) {
  if (text.size() > max_serialized_bytes) {
    throw TooLarge(cat("it is ", text.size(), " bytes when serialized; the limit is 4 MiB"));
  }
  return Unserializer(text).read();
}

std::string_view property_name(std::string_view key) {
  return key.starts_with('\0') ? key.substr(key.rfind('\0') + 1) : key;
}

}  // namespace jobdock::runner
