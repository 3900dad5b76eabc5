#include "cli/terminal.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdio>
#include <cwchar>
#include <iostream>
#include <system_error>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "system/descriptor.hpp"

namespace jobdock::runner {
namespace {

// Lets this thread's C library read UTF-8, whatever the user's locale is.
class Utf8Locale {
 public:
  Utf8Locale() : previous_(uselocale(utf8())) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { uselocale(previous_); }

 private:
  static locale_t utf8() {
    static auto* const locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;
  }

  locale_t previous_;
};

// Visits each character with its bytes. A byte that starts none has the code -1.
template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  const Utf8Locale utf8;
  while (!text.empty()) {
    std::mbstate_t state{};
    wchar_t code = 0;
    size_t size = std::mbrtowc(&code, text.data(), text.size(), &state);
    const bool valid = size <= text.size();
    if (!valid || size == 0) size = 1;
    visit(valid ? static_cast<int>(code) : -1, text.substr(0, size));
    text.remove_prefix(size);
  }
}

// Control characters, and those that reverse the direction of the text around them.
bool steers(int code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x202A && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string escaped(int code, std::string_view bytes) {
  if (!steers(code)) return std::string(bytes);
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  std::array<char, 16> escape{};
  if (code < 0) {
    std::snprintf(escape.data(), escape.size(), "\\x%02x", static_cast<unsigned char>(bytes.front()));
  } else {
    std::snprintf(escape.data(), escape.size(), "\\u%04x", static_cast<unsigned>(code));
  }
  return escape.data();
}

constexpr Millis showing_interval{100};

}  // namespace

void print(std::string_view text) {
  // Poco blocks SIGPIPE, so a closed pipe shows as an error.
  if (write_all(STDOUT_FILENO, text)) return;
  if (errno == EPIPE) throw OutputClosed();
  throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

void print_line(std::string_view text) {
  print(cat(text, "\n"));
}

void print_error(std::string_view text) {
  write_all(STDERR_FILENO, text);
}

void complain(std::string_view lines) {
  constexpr std::string_view prefix = "jobdock: ";
  print_error(cat(prefix, printable_lines(lines, prefix), "\n"));
}

std::string printable(std::string_view text) {
  std::string out;
  for_each_character(text, [&](int code, std::string_view bytes) { out += escaped(code, bytes); });
  return out;
}

std::string printable_lines(std::string_view text, std::string_view indent) {
  std::string out;
  for_each_character(text, [&](int code, std::string_view bytes) {
    out += code == '\n' || code == '\t' ? std::string(bytes) : escaped(code, bytes);
    if (code == '\n') out += indent;
  });
  return out;
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  for_each_character(text, [&](int code, std::string_view /*bytes*/) {
    // A character too new for the C library is most likely an emoji.
    const int columns = wcwidth(static_cast<wchar_t>(code));
    width += columns < 0 ? 2 : columns;
  });
  return width;
}

std::string rough_duration(int64_t millis) {
  using namespace std::chrono;
  const Millis exact(std::max<int64_t>(millis, 0));
  for (const Millis unit : std::array<Millis, 4>{days(1), hours(1), minutes(1), seconds(1)}) {
    if (exact >= unit) return format_duration(exact - exact % unit);
  }
  return format_duration(exact);
}

std::string friendly_time(int64_t unix_ms) {
  if (isatty(STDOUT_FILENO) == 0) return format_time(unix_ms);
  const auto now = std::chrono::duration_cast<Millis>(std::chrono::system_clock::now().time_since_epoch());
  return rough_duration(now.count() - unix_ms) + " ago";
}

void confirm(const Arguments& arguments, std::string_view action) {
  if (arguments.has("--yes")) return;
  if (isatty(STDIN_FILENO) == 0) throw BadInput(cat("this would ", action, "; add --yes to do that"));
  print_error(cat("This will ", printable(action), ". Go on? [y/N] "));
  std::string answer;
  std::getline(std::cin, answer);
  if (answer != "y" && answer != "Y" && answer != "yes") throw Refused("nothing was changed");
}

TextTable::TextTable(const std::vector<Column>& columns) : widths_(columns.size()) {
  std::vector<std::string> titles;
  for (const Column& column : columns) {
    aligns_.push_back(column.align);
    titles.push_back(column.title);
  }
  add(titles);
}

void TextTable::add(const std::vector<std::string>& cells) {
  std::vector<std::string>& row = rows_.emplace_back();
  for (const std::string& cell : cells) {
    size_t& width = widths_.at(row.size());
    row.push_back(cell.empty() ? "-" : printable(cell));
    width = std::max(width, display_width(row.back()));
  }
}

void TextTable::flush() {
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      const bool last = column + 1 == row.size();
      const std::string padding(widths_[column] - display_width(row[column]), ' ');
      if (aligns_[column] == Align::right) text += padding;
      text += row[column];
      if (aligns_[column] == Align::left && !last) text += padding;
      text += last ? "\n" : "  ";
    }
  }
  rows_.clear();
  print(text);
}

ProgressLine::ProgressLine(std::string action, std::string noun)
    : action_(std::move(action)), noun_(std::move(noun)), on_terminal_(isatty(STDERR_FILENO) != 0) {}

OnProgress ProgressLine::callback() {
  if (!on_terminal_) return nullptr;
  return [this](int64_t done, int64_t total) { show(done, total); };
}

void ProgressLine::show(int64_t done, int64_t total) {
  // The steps of a small total are few, and each may be the last for a long time.
  const bool must_show = total > 0 && (done >= total || total < 100);
  if (!on_terminal_ || (Clock::now() < next_showing_ && !must_show)) return;
  next_showing_ = Clock::now() + showing_interval;
  std::string line = cat(action_, ": ", plural(done, noun_));
  if (total > 0)
    line = cat(action_, ": ", done, " of ", plural(total, noun_), " (", done * 100 / total, "%)");
  width_ = std::max(width_, line.size());
  line.resize(width_, ' ');
  print_error("\r" + line);
}

void ProgressLine::erase() {
  if (width_ > 0) print_error(cat("\r", std::string(width_, ' '), "\r"));
  width_ = 0;
}

}  // namespace jobdock::runner
