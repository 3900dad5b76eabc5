// What a producer sends, by any way in.
#pragma once

#include <string>
#include <string_view>

#include <optional>
#include "model/priority.hpp"
#include "model/units.hpp"

namespace jobdock::runner {

inline constexpr size_t max_data_bytes = size_t{1} << 20;
inline constexpr size_t max_name_bytes = 200;

// Either an event, or a job with its queue.
struct Message {
  std::string event;
  std::string job;
  std::string queue;
  std::string id;         // the event's; empty if the producer gave none
  std::string trace_id;   // likewise
  std::string_view data;  // JSON, in a buffer that the caller owns
  Millis delay{0};
  int64_t at_ms = 0;  // Unix time, instead of a delay; 0 if it has none
  std::optional<Priority> priority;
  bool dedupes = true;  // false if a framework made the id up, and may do so again
};

// Throws BadInput unless `name` is 1 to 200 bytes of UTF-8 without control characters.
void check_name(std::string_view name, std::string_view subject);

// Throws BadInput if a part is missing, or breaks a rule or limit.
void check_message(const Message& message);

// Reads and checks a message in its JSON form. Its data is a view into `text`. Throws BadInput.
Message parse_message(std::string_view text);

// An RFC 3339 time, for `at_ms`. Throws BadInput.
int64_t parse_due_time(std::string_view text);

// The JSON form of a message.
std::string format_message(const Message& message);

}  // namespace jobdock::runner
