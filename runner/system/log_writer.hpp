#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

namespace jobdock::runner {

// Writes lines to a descriptor from a thread of its own, so that a reader who pauses, or a full disk, holds
// up nobody. Lines that cannot wait or cannot be written are dropped, and counted. Thread-safe.
class LogWriter {
 public:
  // Returns the line that stands in the output for so many dropped ones. It may outlive the writer.
  using DescribeGap = std::function<std::string(int64_t lines)>;

  LogWriter(int fd, DescribeGap describe_gap);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  // Waits a short time for the lines that are left.
  ~LogWriter();

  // Lines that are `urgent` are the last to be dropped.
  void write(std::string_view lines, bool urgent) noexcept;
  int64_t dropped() const;

 private:
  class Buffer;

  // Shared with the thread, which is left behind if it is stuck in a write.
  std::shared_ptr<Buffer> buffer_;
  std::thread thread_;
};

}  // namespace jobdock::runner
