#pragma once

#include <cstdint>
#include <functional>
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
  bool take_continue() { return std::exchange(invite_, false); }

  // The method of the request that is being read, once its head is there.
  const std::string& method() const { return whole_.request.method; }
  bool has_begun() const { return part_ != Part::head || !input_.empty(); }
  size_t bytes_held() const { return input_.size() + head_bytes_ + whole_.body.size(); }

 private:
  enum class Part { head, body, chunk_size, chunk, chunk_end, trailers, end };

  // Each takes what it can from the front of `input`, and returns false if it needs more.
  bool read_part(std::string_view& input, const BodyFilter& wants_body);
  bool read_head(std::string_view& input, const BodyFilter& wants_body);
  bool read_data(std::string_view& input);
  bool read_chunk_line(std::string_view& input);

  void expect_data(uint64_t bytes);

  std::string input_;
  size_t searched_ = 0;  // of `input_`, for the end of a head or a line
  Part part_ = Part::head;
  size_t head_bytes_ = 0;
  size_t trailer_bytes_ = 0;
  size_t expected_ = 0;  // more bytes of the body or the chunk
  bool invite_ = false;
  WholeRequest whole_;
};

}  // namespace jobdock::runner
