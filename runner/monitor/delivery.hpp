// Says notices in a channel's format, and reads the answer as that format's service means it.
#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <stop_token>
#include <string>

#include "config/alerts.hpp"
#include "monitor/chat_text.hpp"
#include "monitor/notice.hpp"

namespace jobdock::runner {

struct Undelivered : std::runtime_error {
  explicit Undelivered(const std::string& reason, Millis wait = Millis(0))
      : std::runtime_error(reason), retry_after(wait) {}

  Millis retry_after;  // as the server asked
};

// The body of one request.
struct AlertMessage {
  std::string body;
  size_t notices = 0;  // how many it tells of
};

// The least time between two requests to one URL.
Millis spacing_of(const AlertChannel& channel);

// Of the first of `notices`, and for a chat robot of as many of the next as fit. A signature holds for an
// hour, so each try needs its own message.
AlertMessage compose(std::span<const Notice> notices, const AlertChannel& channel, const AlertOrigin& origin);

// Makes one try, of ten seconds at most. Throws Undelivered, with a reason that shows neither the URL nor the
// secret.
void deliver(const AlertMessage& message, const AlertChannel& channel, const std::stop_token& stop);

}  // namespace jobdock::runner
