// What a command prints and asks. Data goes to stdout, and all else to stderr.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "model/progress.hpp"
#include "model/units.hpp"

namespace jobdock::runner {

// The reader of stdout has left, as `head` does. That needs no message.
struct OutputClosed : std::runtime_error {
  OutputClosed() : std::runtime_error("the output is closed") {}
};

// As it is, unbuffered. Both throw OutputClosed, or std::system_error.
void print(std::string_view text);
void print_line(std::string_view text);

void print_error(std::string_view text);
// Each line, made printable, after the program's name.
void complain(std::string_view lines);

// One line that cannot steer a terminal: control characters and bytes that are no UTF-8 become escapes.
std::string printable(std::string_view text);
// Likewise, but keeps the lines and tabs, and starts each line after the first with `indent`.
std::string printable_lines(std::string_view text, std::string_view indent);

// The columns that printable text takes: two for a Chinese character or an emoji.
size_t display_width(std::string_view text);

// "850ms", "12s", "5m", "3h" or "2d", rounded down.
std::string rough_duration(int64_t millis);
// "5m ago" on a terminal, and RFC 3339 in a pipe.
std::string friendly_time(int64_t unix_ms);

// Returns if --yes was given, or the user agrees to `action`. Throws Refused if the user does not, and
// BadInput if there is no terminal to ask on.
void confirm(const Arguments& arguments, std::string_view action);

// Prints aligned columns. A cell may hold any bytes, and shows as "-" if it is empty.
class TextTable {
 public:
  enum class Align { left, right };

  struct Column {
    std::string title;
    Align align = Align::left;
  };

  explicit TextTable(const std::vector<Column>& columns);

  void add(const std::vector<std::string>& cells);

  // Prints the rows that were added since the last call. Later rows may widen a column.
  void flush();

 private:
  std::vector<Align> aligns_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

// One line on stderr, such as "retrying: 1500 of 300000 rows (0%)", which is rewritten in place and erased
// when the object ends. It shows only on a terminal.
class ProgressLine {
 public:
  ProgressLine(std::string action, std::string noun);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  // Empty without a terminal, so that no operation counts its rows for nobody. It is valid while the
  // object is, which for a temporary is to the end of the statement.
  OnProgress callback();

  // A total of 0 is unknown.
  void show(int64_t done, int64_t total = 0);
  // Call it before printing anything else.
  void erase();

 private:
  std::string action_;
  std::string noun_;
  bool on_terminal_;
  size_t width_ = 0;
  Instant next_showing_;
};

}  // namespace jobdock::runner
