#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "http/problem.hpp"
#include "http/request_reader.hpp"

namespace jobdock::runner {

// Nobody is left to answer.
struct ClientGone : std::runtime_error {
  ClientGone() : std::runtime_error("the client is gone") {}
};

// What remains to be sent for a request.
struct Answer {
  std::string bytes;
  bool keep_alive = false;
};

// One request that has arrived, and its answer.
class Exchange {
 public:
  // Sends a part of an answer before it returns. It throws ClientGone, or, if it has sent nothing yet, a
  // Problem.
  using PartSender = std::function<void(std::string_view bytes)>;

  explicit Exchange(WholeRequest whole, PartSender send_part = {})
      : whole_(std::move(whole)), send_part_(std::move(send_part)) {}

  const Request& request() const { return whole_.request; }
  std::string take_body() { return std::exchange(whole_.body, {}); }

  // Gives the answer these headers, instead of JSON's Content-Type.
  void describe(NamedTexts headers) { headers_ = std::move(headers); }
  // Adds to the answer. A long answer to a GET goes through the outlet as it is written, and so may throw.
  void write(std::string_view text);
  void finish(int status);

  // Replaces what was written. If some of that has gone out, the answer ends there, as invalid JSON.
  void refuse(const Problem& problem);

  // After `finish` or `refuse`.
  Answer take_answer() { return std::move(answer_); }

 private:
  void conclude(int status, NamedTexts headers);

  WholeRequest whole_;
  PartSender send_part_;
  NamedTexts headers_{{"Content-Type", "application/json"}};
  std::string written_;      // and not yet sent
  size_t unsent_bytes_ = 0;  // written, and dropped
  bool begun_ = false;
  Answer answer_;
};

}  // namespace jobdock::runner
