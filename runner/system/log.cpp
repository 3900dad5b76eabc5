#include "system/log.hpp"

#include <Poco/AsyncChannel.h>
#include <Poco/Message.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "model/text.hpp"
#include "system/machine.hpp"

namespace jobdock::runner {
namespace {

constexpr size_t max_waiting_bytes = size_t{8} << 20;
constexpr size_t urgent_reserve_bytes = size_t{1} << 20;
constexpr std::array<std::string_view, 4> text_levels{" DEBUG ", " INFO  ", " WARN  ", " ERROR "};

bool is_bare(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) {
    return byte > ' ' && byte < 0x7F && byte != '"' && byte != '\\' && byte != '=';
  });
}

void append_field(std::string& out, const LogField& field, bool json) {
  if (!field.number && field.text.empty()) return;
  out.append(json ? ",\"" : " ").append(field.key).append(json ? "\":" : "=");
  if (field.number) {
    append(out, *field.number);
  } else if (!is_bare(field.text)) {
    append_quoted(out, field.text);
  } else if (json) {
    out.append("\"").append(field.text).append("\"");
  } else {
    out += field.text;
  }
}

void append_line(std::string& out, bool json, std::string_view time, Severity severity,
                 std::string_view message, LogFields fields, LogFields more = {}) {
  if (json) {
    out.append(R"({"time":")").append(time).append(R"(","level":")").append(name_of(severity));
    append_quoted(out.append(R"(","message":)"), message);
  } else {
    out.append(time).append(text_levels.at(static_cast<size_t>(severity)));
    if (has_control_characters(message) || !is_utf8(message)) {
      append_quoted(out, message);
    } else {
      out += message;
    }
  }
  for (const LogField& field : fields) append_field(out, field, json);
  for (const LogField& field : more) append_field(out, field, json);
  out += json ? "}\n" : "\n";
}

// Runs on the thread of an AsyncChannel, so that a reader who pauses, or a full disk, holds up nobody.
class StderrChannel : public Poco::Channel {
 public:
  explicit StderrChannel(bool json) : json_(json) {}

  void log(const Poco::Message& message) override {
    const std::string_view unwritten = write(message.getText());
    drop(unwritten);
    if (unwritten.empty()) report_gap();
    waiting_bytes -= cost_of(message.getText());
  }

  void drop(std::string_view lines) { dropped += std::ranges::count(lines, '\n'); }
  // With what Poco allocates for a message.
  static size_t cost_of(std::string_view lines) { return lines.size() + 256; }

  std::atomic<size_t> waiting_bytes = 0;
  std::atomic<int64_t> dropped = 0;

 private:
  // Returns what is left after an error. A line that one cut short is ended before the next begins.
  std::string_view write(std::string_view lines) {
    return is_cut_ && !write_bytes("\n").empty() ? lines : write_bytes(lines);
  }

  std::string_view write_bytes(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = ::write(STDERR_FILENO, bytes.data(), bytes.size());
      if (written > 0) {
        is_cut_ = bytes[written - 1] != '\n';
        bytes.remove_prefix(written);
      } else if (errno == EAGAIN) {
        // Whoever shares the descriptor has made it non-blocking.
        pollfd room{STDERR_FILENO, POLLOUT, 0};
        poll(&room, 1, -1);
      } else if (errno != EINTR) {
        break;
      }
    }
    return bytes;
  }

  void report_gap() try {
    const int64_t total = dropped;
    if (total == reported_ || waiting_bytes > max_waiting_bytes / 2) return;
    std::string line;
    append_line(line, json_, format_time(machine_time_ms()), Severity::warn,
                "log lines were dropped, as they could not be written", {{"lines", total - reported_}});
    if (write(line).empty()) reported_ = total;
  } catch (const std::bad_alloc&) {
    // It is reported after the next lines.
  }

  const bool json_;
  int64_t reported_ = 0;
  bool is_cut_ = false;
};

}  // namespace

// AsyncChannel's own "queueSize" counts messages of any size, and tells nobody how many lines it dropped.
class Log::Writer {
 public:
  explicit Writer(bool json) : output_(new StderrChannel(json)), queue_(new Poco::AsyncChannel(output_)) {
    queue_->open();
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  ~Writer() {
    const Instant deadline = Clock::now() + std::chrono::seconds(2);
    while (output_->waiting_bytes > 0 && Clock::now() < deadline) std::this_thread::sleep_for(Millis(1));
    // Its end would wait for a thread that is stuck in a write, so it is left behind.
    if (output_->waiting_bytes > 0) queue_->duplicate();
  }

  // Lines that are `urgent` are the last to be dropped.
  void write(std::string_view lines, bool urgent) noexcept {
    if (output_->waiting_bytes >= max_waiting_bytes + (urgent ? urgent_reserve_bytes : 0))
      return output_->drop(lines);
    output_->waiting_bytes += StderrChannel::cost_of(lines);
    try {
      queue_->log(Poco::Message("", std::string(lines), Poco::Message::PRIO_INFORMATION));
    } catch (const std::exception&) {
      output_->waiting_bytes -= StderrChannel::cost_of(lines);
      output_->drop(lines);
    }
  }

  int64_t dropped() const { return output_->dropped; }

 private:
  Poco::AutoPtr<StderrChannel> output_;
  Poco::AutoPtr<Poco::AsyncChannel> queue_;
};

Log::Log(LogOptions options) : options_(options), writer_(std::make_unique<Writer>(options.json)) {}

Log::~Log() = default;

int64_t Log::dropped_lines() const {
  return writer_->dropped();
}

Log::Lines::~Lines() {
  // A line that ran out of memory has no end.
  const std::string_view whole = std::string_view(text_).substr(0, text_.rfind('\n') + 1);
  if (!whole.empty()) log_.writer_->write(whole, urgent_);
}

void Log::Lines::add(Severity severity, std::string_view message, LogFields fields, LogFields more) {
  if (!log_.shows(severity)) return;
  if (time_.empty()) time_ = format_time(machine_time_ms());
  urgent_ |= severity >= Severity::warn;
  append_line(text_, log_.options_.json, time_, severity, message, fields, more);
}

}  // namespace jobdock::runner
