#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/units.hpp"

namespace jobdock::runner {

struct InputLine {
  int64_t number = 0;     // from 1
  std::string text;       // without its line end or a byte order mark
  bool too_long = false;  // then it has no text
};

// Splits a stream into the lines that are not blank, in bounded memory.
class InputLines {
 public:
  InputLines(int fd, size_t max_line_bytes) : fd_(fd), max_line_bytes_(max_line_bytes) {}

  // Returns the lines that have arrived, up to a batch, and waits only while there are none. Empty at the
  // end of the stream, or at the deadline. Throws std::system_error, or BadInput for UTF-16.
  std::vector<InputLine> take(Instant deadline = never);

 private:
  // Returns false if nothing has come by the deadline.
  bool read_more(Instant deadline);
  void end_line(std::vector<InputLine>& lines, std::string_view text);

  int fd_;
  size_t max_line_bytes_;
  std::string buffer_;
  size_t taken_ = 0;  // of the buffer
  int64_t lines_ = 0;
  bool overflowed_ = false;  // the start of the present line was dropped
  bool ended_ = false;
};

}  // namespace jobdock::runner
