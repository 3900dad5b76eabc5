// The host's log: one line for each thing that happened, as text or JSON, on stderr.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "model/severity.hpp"

namespace jobdock::runner {

// A named value of a line. One whose text is empty is left out.
struct LogField {
  LogField(std::string_view name, std::string_view value) : key(name), text(value) {}
  LogField(std::string_view name, std::integral auto value) : key(name), number(value) {}

  std::string_view key;
  std::string_view text;
  std::optional<int64_t> number;
};

using LogFields = std::initializer_list<LogField>;

struct LogOptions {
  Severity level = Severity::info;
  bool json = false;

  bool operator==(const LogOptions&) const = default;
};

// Thread-safe, and no call waits for the log's reader. Messages and values may hold any bytes: they are
// escaped, so none can forge a line.
class Log {
 public:
  // Lines that go out together, when the object ends.
  class Lines {
   public:
    explicit Lines(const Log& log) : log_(log) {}
    Lines(const Lines&) = delete;
    Lines& operator=(const Lines&) = delete;
    ~Lines();

    void add(Severity severity, std::string_view message, LogFields fields, LogFields more = {});

   private:
    const Log& log_;
    std::string time_;
    std::string text_;
    bool urgent_ = false;
  };

  explicit Log(LogOptions options = {});
  ~Log();

  // Those that were lost because the reader fell too far behind, or the write failed.
  int64_t dropped_lines() const;

  bool shows(Severity severity) const { return severity >= options_.level; }

  void write(Severity severity, std::string_view message, LogFields fields = {}) const {
    Lines(*this).add(severity, message, fields);
  }
  void info(std::string_view message, LogFields fields = {}) const { write(Severity::info, message, fields); }
  void warn(std::string_view message, LogFields fields = {}) const { write(Severity::warn, message, fields); }
  void error(std::string_view message, LogFields fields = {}) const {
    write(Severity::error, message, fields);
  }

 private:
  class Writer;

  LogOptions options_;
  std::unique_ptr<Writer> writer_;
};

}  // namespace jobdock::runner
