#include "model/key_template.hpp"

#include "model/errors.hpp"
#include "model/json_scan.hpp"
#include "model/message.hpp"
#include "model/text.hpp"

namespace jobdock::runner {

KeyTemplate::KeyTemplate(std::string_view text) : text_(text) {
  const auto refuse = [whole = text] {
    throw BadInput(quote(whole) + R"( must name fields of the data in braces, as "order:{order_id}" does)");
  };
  for (size_t open = 0; (open = text.find_first_of("{}")) != std::string_view::npos;) {
    const size_t close = text.find_first_of("{}", open + 1);
    if (text[open] != '{' || close == std::string_view::npos || text[close] != '}' || close == open + 1) {
      refuse();
    }
    pieces_.push_back(
        {std::string(text.substr(0, open)), std::string(text.substr(open + 1, close - open - 1))});
    text.remove_prefix(close + 1);
  }
  if (pieces_.empty()) refuse();
  after_ = text;
}

std::string KeyTemplate::fill(std::string_view data, std::string_view subject) const {
  return fill(outline_json(data, "the data"), subject);
}

std::string KeyTemplate::fill(const JsonOutline& data, std::string_view subject) const {
  std::string key;
  for (const Piece& piece : pieces_) {
    const std::string_view raw = data.member(piece.field);
    if (raw.empty() || raw == "null" || raw == R"("")") {
      throw BadInput(cat("the field ", quote(piece.field), " of ", subject, " is missing from the data"));
    }
    if (raw.front() == '{' || raw.front() == '[') {
      throw BadInput(cat("the field ", quote(piece.field), " of ", subject, " is no string or number"));
    }
    key += piece.before;
    key += raw.front() == '"' ? decode_json_string(raw) : std::string(raw);
  }
  key += after_;
  check_name(key, subject);
  return key;
}

}  // namespace jobdock::runner
