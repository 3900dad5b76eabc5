// Building messages from text that users wrote.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobdock::runner {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

inline void append(std::string& out, std::string_view text) {
  out.append(text);
}

void append(std::string& out, std::integral auto number) {
  out.append(std::to_string(number));
}

// Joins strings and integers.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator);

// "1 job", "2 jobs".
std::string plural(int64_t count, std::string_view noun);

// The whole of `text` as a decimal number.
std::optional<int64_t> parse_integer(std::string_view text);

bool is_utf8(std::string_view text);
bool has_control_characters(std::string_view text);

// Valid UTF-8 of at most `limit` bytes: bad bytes become U+FFFD, and a cut ends in "...".
std::string clip(std::string_view text, size_t limit);

// Appends `text` as a JSON string, which is also one line that is safe to show on a terminal.
void append_quoted(std::string& out, std::string_view text);

// `text` in quotes, escaped and kept short, for a message.
std::string quote(std::string_view text);

// `unknown queue "mial"; did you mean "mail"?`, or, if no name is close, the choices.
std::string unknown_name(std::string_view noun, std::string_view name,
                         const std::vector<std::string_view>& known);

// The keys of a map, for unknown_name.
template <class Map>
std::vector<std::string_view> names_of(const Map& map) {
  std::vector<std::string_view> names;
  names.reserve(map.size());
  for (const auto& entry : map) names.emplace_back(entry.first);
  return names;
}

// Rounded to so many places, without an exponent or trailing zeros, whatever the locale.
std::string decimal(double number, int places = 4);

}  // namespace jobdock::runner
