// One POST to a URL that no error may show.
#pragma once

#include <stdexcept>
#include <stop_token>
#include <string>

#include "model/units.hpp"

namespace jobdock::runner {

struct Undelivered : std::runtime_error {
  explicit Undelivered(const std::string& reason, Millis wait = Millis(0))
      : std::runtime_error(reason), retry_after(wait) {}

  Millis retry_after;  // as the server asked
};

struct WebhookReply {
  bool is_success() const { return status / 100 == 2; }

  int status = 0;
  Millis retry_after{0};
  std::string body;  // its start
};

// The path and query of an http or https URL, as they were written.
std::string request_target(const std::string& url);

// An https server must have a certificate for its name that the system trusts. Throws Undelivered if no
// reply has come within ten seconds, or before a stop request.
WebhookReply post_json(const std::string& url, const std::string& body, const std::stop_token& stop);

}  // namespace jobdock::runner
