#pragma once

#include <atomic>
#include <stop_token>
#include <string_view>

#include "http/exchange.hpp"
#include "http/request_reader.hpp"
#include "model/units.hpp"
#include "system/descriptor.hpp"

namespace jobdock::runner {

// One client's connection, with the time that each of its phases may take. No call blocks.
class ClientConnection {
 public:
  enum class Phase {
    idle,
    receiving,
    arrived,    // a request is whole
    waiting,    // for `take_request`
    answering,  // until `send`, another thread may use the socket
    sending,
    closing,  // closing with input unread would reset the connection, and the client might lose its answer
    closed,
  };

  // The socket is non-blocking. `wants_body` must outlive this object.
  ClientConnection(Descriptor socket, const RequestReader::BodyFilter& wants_body)
      : socket_(std::move(socket)), wants_body_(wants_body) {}

  int fd() const { return socket_.get(); }
  Phase phase() const { return phase_; }
  Instant phase_began() const { return began_; }
  size_t bytes_held() const { return reader_.bytes_held() + request_bytes_ + answer_.bytes.size(); }

  // Reads or writes what the socket allows now.
  void advance();
  // Returns the request that has arrived, and keeps it.
  const WholeRequest& wait();
  WholeRequest take_request();
  void send(Answer answer);

  // Ends the connection, with this answer if a request has begun. Not while it is being answered.
  void dismiss(const Problem& problem);
  // Ends it with a 503 that takes no memory.
  void run_out_of_memory() noexcept;
  bool is_late(Instant now) const;
  void time_out();

 private:
  void enter(Phase phase);
  void receive();
  void read_request();
  void refuse(const Problem& problem);
  void forget_request();
  void send_rest();
  void close();

  Descriptor socket_;
  const RequestReader::BodyFilter& wants_body_;
  Phase phase_ = Phase::idle;
  Instant began_ = Clock::now();
  Instant last_progress_ = began_;
  RequestReader reader_;
  WholeRequest whole_;
  size_t request_bytes_ = 0;
  Answer answer_;
  size_t sent_ = 0;
};

// Sends the parts of a long answer from the thread that makes them, which then has to wait for its client.
// So that other requests find a thread, only a few of these may be under way at once.
class LongAnswer {
 public:
  LongAnswer(int socket, std::atomic<int>& under_way, std::stop_token stop)
      : socket_(socket), under_way_(under_way), stop_(std::move(stop)) {}
  LongAnswer(const LongAnswer&) = delete;
  LongAnswer& operator=(const LongAnswer&) = delete;
  ~LongAnswer() { under_way_ -= counted_ ? 1 : 0; }

  // An Exchange::Outlet.
  void send(std::string_view bytes);

 private:
  int socket_;
  std::atomic<int>& under_way_;
  std::stop_token stop_;
  bool counted_ = false;
  Nanos waited_{0};
};

}  // namespace jobdock::runner
