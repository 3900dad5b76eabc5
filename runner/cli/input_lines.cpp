#include "cli/input_lines.hpp"

#include <unistd.h>

#include <array>
#include <utility>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "system/descriptor.hpp"
#include "system/poller.hpp"

namespace jobdock::runner {
namespace {

// Keeps each step of Redis short.
constexpr size_t max_batch_lines = 1000;
constexpr size_t block_bytes = size_t{64} << 10;

// For what a line may hold besides its text.
constexpr size_t slack_bytes = 16;

}  // namespace

std::vector<InputLine> InputLines::take(Instant deadline) {
  std::vector<InputLine> lines;
  while (lines.size() < max_batch_lines) {
    const std::string_view rest = std::string_view(buffer_).substr(taken_);
    if (const size_t end = rest.find('\n'); end != std::string_view::npos) {
      end_line(lines, rest.substr(0, end));
      taken_ += end + 1;
    } else if (ended_ || !lines.empty() || !read_more(deadline)) {
      break;
    }
  }
  return lines;
}

bool InputLines::read_more(Instant deadline) {
  buffer_.erase(0, std::exchange(taken_, 0));
  if (buffer_.size() > max_line_bytes_ + slack_bytes) {
    buffer_.clear();
    overflowed_ = true;
  }
  // Another program may have left the stream non-blocking.
  Poller poller;
  poller.add(fd_);
  poller.wake_by(deadline);
  poller.wait();
  if (!poller.ready(fd_)) return Clock::now() < deadline;
  std::array<char, block_bytes> block{};
  const int size = checked(static_cast<int>(read(fd_, block.data(), block.size())), "cannot read the input");
  buffer_.append(block.data(), size);
  ended_ = size == 0;
  if (ended_) buffer_ += '\n';
  if (lines_ == 0 && !overflowed_ && (buffer_.starts_with("\xFF\xFE") || buffer_.starts_with("\xFE\xFF"))) {
    throw BadInput("the input is UTF-16, and JSON is UTF-8; convert it with `iconv -f UTF-16 -t UTF-8`");
  }
  return true;
}

void InputLines::end_line(std::vector<InputLine>& lines, std::string_view text) {
  ++lines_;
  // On any line, since files may have been joined.
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  while (text.ends_with('\r')) text.remove_suffix(1);
  if (std::exchange(overflowed_, false) || text.size() > max_line_bytes_) {
    lines.push_back({.number = lines_, .too_long = true});
  } else if (text.find_first_not_of(" \t") != std::string_view::npos) {
    lines.push_back({.number = lines_, .text = std::string(text)});
  }
}

}  // namespace jobdock::runner
