#pragma once

#include <stop_token>
#include <vector>

#include "http/access.hpp"
#include "http/exchange.hpp"
#include "http/routes.hpp"

namespace jobdock::runner {

// Takes a request to its route, and turns every failure into a problem. Thread-safe.
class Api {
 public:
  Api(const std::vector<HttpSetup::Token>& tokens, Services services)
      : access_(tokens), services_(std::move(services)) {}

  // False if `answer` will refuse the request or ignore its body. It does not block.
  bool wants_body(const Request& request) const;
  // Needs::nothing if it has no route. It does not block.
  Needs needs_of(const Request& request) const;
  // Throws only ClientGone, or std::bad_alloc if there is not even the memory for a problem.
  void answer(Exchange& exchange, const std::stop_token& stop) const;

 private:
  void dispatch(Exchange& exchange, const std::stop_token& stop) const;
  const HttpRoute& find_route(const Request& request) const;

  Access access_;
  Services services_;
  std::vector<HttpRoute> routes_ = api_routes();
};

}  // namespace jobdock::runner
