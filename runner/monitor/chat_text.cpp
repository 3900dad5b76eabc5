#include "monitor/chat_text.hpp"

#include <Poco/String.h>

#include <algorithm>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

using Format = AlertChannel::Format;

// WeCom takes no more. The others do, but a longer message is hard to read.
size_t max_bytes(Format format) {
  return format == Format::wecom ? 2048 : 4000;
}

// A name or an error must not become a mention or a link. Only Slack has an escape for that.
std::string escaped(std::string text, Format format) {
  if (format != Format::slack) return Poco::replaceInPlace(text, "<", "\uFF1C");
  for (const auto& [raw, entity] : {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}}) {
    Poco::replaceInPlace(text, raw, entity);
  }
  return text;
}

std::string origin_line(const AlertOrigin& origin) {
  return cat("namespace ", origin.name_space, ", told by ", origin.host);
}

std::string text_of_one(const Notice& notice, const AlertOrigin& origin) {
  const Incident& incident = notice.incident;
  return cat("jobdock ", Poco::toUpper(notice.state), ": ", incident.rule, "\n", incident.text, "\nSince ",
             format_time(incident.since_ms), ", ", origin_line(origin));
}

std::string line_of(const Notice& notice) {
  const Incident& incident = notice.incident;
  std::string line = cat(Poco::toUpper(notice.state), ": ", incident.rule, ": ", incident.text, " (since ",
                         format_time(incident.since_ms), ")");
  // An error's second line must not pass for a notice.
  std::ranges::replace(line, '\n', ' ');
  return "\n" + line;
}

}  // namespace

ChatText chat_text(std::span<const Notice> notices, const AlertOrigin& origin, Format format) {
  const size_t limit = max_bytes(format);
  const auto fitted = [&](std::string text) { return clip(escaped(std::move(text), format), limit); };
  ChatText message{fitted(text_of_one(notices.front(), origin)), 1};
  std::string lines = fitted(line_of(notices.front()));
  for (const Notice& notice : notices.subspan(1)) {
    lines += fitted(line_of(notice));
    std::string text =
        fitted(cat("jobdock: ", message.notices + 1, " notices, ", origin_line(origin))) + lines;
    if (text.size() > limit) break;
    message = {std::move(text), message.notices + 1};
  }
  return message;
}

}  // namespace jobdock::runner
