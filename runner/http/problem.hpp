#pragma once

#include <stdexcept>
#include <string>

#include "admin/json_text.hpp"
#include "http/request.hpp"
#include "model/errors.hpp"

namespace jobdock::runner {

// An answer in the form of RFC 9457.
struct Problem : std::runtime_error {
  Problem(int code, const std::string& detail, NamedTexts extra_headers = {})
      : std::runtime_error(detail), status(code), headers(std::move(extra_headers)) {}

  int status;
  NamedTexts headers;
  JsonObject members;  // besides the standard ones
};

inline Problem host_is_stopping() {
  return {503, "the host is stopping, and did nothing; send the request again", {{"Retry-After", "1"}}};
}

inline Problem shortage(std::string_view what) {
  return {503,
          cat("the host has too many ", what, ", and did nothing; send the request again"),
          {{"Retry-After", "1"}}};
}

inline int status_of(const std::exception& error) {
  if (dynamic_cast<const Malformed*>(&error) != nullptr) return 400;
  if (dynamic_cast<const TooLarge*>(&error) != nullptr) return 413;
  if (dynamic_cast<const BadInput*>(&error) != nullptr) return 422;
  if (dynamic_cast<const NotFound*>(&error) != nullptr) return 404;
  if (dynamic_cast<const Refused*>(&error) != nullptr) return 409;
  if (dynamic_cast<const Outage*>(&error) != nullptr) return 503;
  return 500;
}

}  // namespace jobdock::runner
