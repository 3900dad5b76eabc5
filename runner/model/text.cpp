#include "model/text.hpp"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

namespace jobdock::runner {
namespace {

constexpr size_t max_listed_names = 20;
constexpr char32_t replacement = 0xFFFD;
constexpr std::string_view replacement_bytes = "\xEF\xBF\xBD";

struct Character {
  char32_t code;
  std::string_view bytes;
  bool valid;
};

// Removes one character from `text`, or one byte if it starts none.
Character take_character(std::string_view& text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  unsigned code = 0;
  if (!rapidjson::UTF8<>::Decode(stream, &code)) {
    text.remove_prefix(1);
    return {replacement, replacement_bytes, false};
  }
  const std::string_view bytes = text.substr(0, stream.Tell());
  text.remove_prefix(bytes.size());
  return {code, bytes, true};
}

// Most text is nothing but printable ASCII, which needs no decoding.
std::string_view after_plain_start(std::string_view text) {
  return {std::ranges::find_if(text, [](char byte) { return byte < ' ' || byte > '~'; }), text.end()};
}

bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0);
}

bool same_letter(char left, char right) {
  return std::tolower(static_cast<unsigned char>(left)) == std::tolower(static_cast<unsigned char>(right));
}

// Two neighbours that have changed places, the commonest slip, count as one edit.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  std::vector<size_t> two_above = row;
  for (size_t down = 1; down <= from.size(); ++down) {
    two_above.swap(above);
    above.swap(row);
    row[0] = down;
    for (size_t at = 1; at < row.size(); ++at) {
      const size_t replaced = above[at - 1] + (same_letter(from[down - 1], to[at - 1]) ? 0 : 1);
      row[at] = std::min({replaced, above[at] + 1, row[at - 1] + 1});
      if (down > 1 && at > 1 && same_letter(from[down - 1], to[at - 2]) &&
          same_letter(from[down - 2], to[at - 1])) {
        row[at] = std::min(row[at], two_above[at - 2] + 1);
      }
    }
  }
  return row.back();
}

// A slip or two, or a part of the name, as "Shanghai" is of "Asia/Shanghai".
bool is_close(std::string_view typed, std::string_view name, size_t distance) {
  constexpr size_t shortest_part = 4;
  if (distance <= std::min<size_t>(std::max(typed.size(), name.size()) / 3, 2)) return true;
  return typed.size() >= shortest_part &&
         std::search(name.begin(), name.end(), typed.begin(), typed.end(), same_letter) != name.end();
}

// `"a", "b" and "c"`, or `"a", "b" and 3 more`.
std::string list_names(const std::vector<std::string_view>& names) {
  std::vector<std::string> parts;
  for (size_t at = 0; at < std::min(names.size(), max_listed_names); ++at) parts.push_back(quote(names[at]));
  if (names.size() > parts.size())
    return cat(join(parts, ", "), " and ", names.size() - parts.size(), " more");
  const std::string last = std::move(parts.back());
  parts.pop_back();
  return cat(join(parts, ", "), " and ", last);
}

}  // namespace

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string out;
  for (const std::string& part : parts) {
    if (&part != parts.data()) out += separator;
    out += part;
  }
  return out;
}

std::string plural(int64_t count, std::string_view noun) {
  return cat(count, " ", noun, count == 1 ? "" : "s");
}

std::string decimal(double number, int places) {
  const double scale = std::pow(10, places);
  std::array<char, 400> text{};
  const double rounded = std::round(number * scale) / scale;
  return {text.data(), std::to_chars(text.begin(), text.end(), rounded, std::chars_format::fixed).ptr};
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

bool is_utf8(std::string_view text) {
  for (text = after_plain_start(text); !text.empty();) {
    if (!take_character(text).valid) return false;
  }
  return true;
}

bool has_control_characters(std::string_view text) {
  for (text = after_plain_start(text); !text.empty();) {
    if (is_control(take_character(text).code)) return true;
  }
  return false;
}

std::string clip(std::string_view text, size_t limit) {
  constexpr std::string_view ellipsis = "...";
  std::string out;
  size_t cut = 0;
  while (!text.empty()) {
    out += take_character(text).bytes;
    if (out.size() > limit) return out.erase(cut).append(ellipsis);
    if (out.size() + ellipsis.size() <= limit) cut = out.size();
  }
  return out;
}

void append_quoted(std::string& out, std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  out += '"';
  while (!text.empty()) {
    const Character next = take_character(text);
    if (next.code == '"' || next.code == '\\') {
      out.append("\\").append(next.bytes);
    } else if (next.code == '\n') {
      out += "\\n";
    } else if (is_control(next.code)) {
      out.append("\\u00").append({hex[next.code / 16], hex[next.code % 16]});
    } else {
      out += next.bytes;
    }
  }
  out += '"';
}

std::string quote(std::string_view text) {
  std::string out;
  append_quoted(out, clip(text, 256));
  return out;
}

std::string unknown_name(std::string_view noun, std::string_view name,
                         const std::vector<std::string_view>& known) {
  const std::string problem = cat("unknown ", noun, " ", quote(name));
  if (known.empty()) return cat(problem, "; there is no ", noun, " at all");
  const std::string_view typed = name.substr(0, 256);
  std::vector<std::pair<size_t, std::string_view>> by_distance;
  by_distance.reserve(known.size());
  for (const std::string_view candidate : known)
    by_distance.emplace_back(edit_distance(typed, candidate), candidate);
  std::ranges::sort(by_distance);

  std::vector<std::string_view> nearest_first;
  for (const auto& [distance, candidate] : by_distance) {
    if (is_close(typed, candidate, distance)) return cat(problem, "; did you mean ", quote(candidate), "?");
    nearest_first.push_back(candidate);
  }
  if (known.size() == 1) return cat(problem, "; the only choice is ", quote(known.front()));
  return cat(problem, "; the choices are ",
             list_names(known.size() > max_listed_names ? nearest_first : known));
}

}  // namespace jobdock::runner
