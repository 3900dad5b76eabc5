#include "system/log_writer.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "model/units.hpp"

namespace jobdock::runner {
namespace {

constexpr size_t max_waiting_bytes = size_t{8} << 20;
constexpr size_t urgent_reserve_bytes = size_t{1} << 20;
// A buffer that a burst grew past this is given back.
constexpr size_t max_idle_bytes = size_t{1} << 20;
constexpr Millis closing_patience = std::chrono::seconds(2);

int64_t count_lines(std::string_view text) {
  return std::ranges::count(text, '\n');
}

}  // namespace

class LogWriter::Buffer {
 public:
  Buffer(int fd, DescribeGap describe_gap) : fd_(fd), describe_gap_(std::move(describe_gap)) {}

  void add(std::string_view lines, bool urgent) {
    std::unique_lock lock(mutex_);
    if (waiting_.size() >= max_waiting_bytes + (urgent ? urgent_reserve_bytes : 0)) return drop(lines);
    const bool was_empty = waiting_.empty();
    waiting_ += lines;
    lock.unlock();
    if (was_empty) changed_.notify_all();
  }

  void drop(std::string_view lines) { dropped_ += count_lines(lines); }
  int64_t dropped() const { return dropped_; }

  void write_until_closed() {
    for (std::string lines; take(lines);) {
      const std::string_view unwritten = write(lines);
      drop(unwritten);
      if (unwritten.empty()) report_gap();
    }
  }

  // Returns whether the writing has ended.
  bool close() {
    std::unique_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
    return changed_.wait_for(lock, closing_patience, [this] { return ended_; });
  }

 private:
  bool take(std::string& lines) {
    lines.clear();
    if (lines.capacity() > max_idle_bytes) lines.shrink_to_fit();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || !waiting_.empty(); });
    lines.swap(waiting_);
    ended_ = lines.empty();
    if (ended_) changed_.notify_all();
    return !ended_;
  }

  // Returns what is left after an error. A line that one cut short is ended before the next begins.
  std::string_view write(std::string_view lines) {
    if (is_cut_ && !write_bytes("\n").empty()) return lines;
    return write_bytes(lines);
  }

  std::string_view write_bytes(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = ::write(fd_, bytes.data(), bytes.size());
      if (written > 0) {
        is_cut_ = bytes[written - 1] != '\n';
        bytes.remove_prefix(written);
      } else if (errno == EAGAIN) {
        // Whoever shares the descriptor has made it non-blocking.
        pollfd room{fd_, POLLOUT, 0};
        poll(&room, 1, -1);
      } else if (errno != EINTR) {
        break;
      }
    }
    return bytes;
  }

  void report_gap() try {
    const int64_t dropped = dropped_;
    if (dropped > reported_ && write(describe_gap_(dropped - reported_)).empty()) reported_ = dropped;
  } catch (const std::bad_alloc&) {
    // It is reported after the next lines.
  }

  const int fd_;
  const DescribeGap describe_gap_;
  std::atomic<int64_t> dropped_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string waiting_;
  bool closed_ = false;
  bool ended_ = false;

  // Of the writing thread.
  int64_t reported_ = 0;
  bool is_cut_ = false;
};

LogWriter::LogWriter(int fd, DescribeGap describe_gap)
    : buffer_(std::make_shared<Buffer>(fd, std::move(describe_gap))),
      thread_([buffer = buffer_] { buffer->write_until_closed(); }) {}

LogWriter::~LogWriter() {
  buffer_->close() ? thread_.join() : thread_.detach();
}

void LogWriter::write(std::string_view lines, bool urgent) noexcept try {
  buffer_->add(lines, urgent);
} catch (const std::bad_alloc&) {
  buffer_->drop(lines);
}

int64_t LogWriter::dropped() const {
  return buffer_->dropped();
}

}  // namespace jobdock::runner
