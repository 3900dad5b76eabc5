#include "system/log.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "model/text.hpp"
#include "system/log_writer.hpp"
#include "system/machine.hpp"

namespace jobdock::runner {
namespace {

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

}  // namespace

Log::Log(LogOptions options)
    : options_(options), writer_(std::make_unique<LogWriter>(STDERR_FILENO, [options](int64_t lines) {
        std::string line;
        append_line(line, options.json, format_time(machine_time_ms()), Severity::warn,
                    "log lines were dropped, as they could not be written", {{"lines", lines}});
        return line;
      })) {}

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
