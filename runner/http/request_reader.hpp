#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "http/request.hpp"

namespace jobdock::runner {

// Bodies and answers up to this size are never held up by larger ones.
inline constexpr size_t small_request_bytes = size_t{64} << 10;

// A request of which nothing more needs to be read.
struct WholeRequest {
  Request request;
  std::string body;
  bool keep_alive = false;  // another request may follow on its connection
};

// Cuts the bytes of one connection into requests, however they are split. It does no I/O.
class RequestReader {
 public:
  // Decides by its head whether a request's body is worth reading. If not, the request arrives without one.
  using BodyFilter = std::function<bool(const Request&)>;

  void add(std::string_view bytes) { input_ += bytes; }
  // The next request, once it is whole. Throws Problem; then the reader is of no more use.
  std::optional<WholeRequest> next(const BodyFilter& wants_body);
  // True once for each request whose client waits for "100 Continue".
  bool take_continue() { return std::exchange(owes_continue_, false); }

  // The method of the request that is being read, once its head is there.
  std::string method() const;
  bool has_begun() const { return parser_ || !input_.empty(); }
  size_t bytes_held() const;

 private:
  class Parser;

  std::optional<std::string> take_head(std::string_view& input);

  std::string input_;
  size_t searched_ = 0;  // of `input_`, for the end of a head
  bool owes_continue_ = false;
  std::shared_ptr<Parser> parser_;  // from a request's head to its end
};

}  // namespace jobdock::runner
