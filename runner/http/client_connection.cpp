#include "http/client_connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

using namespace std::chrono_literals;

// Longer than the minute for which most proxies keep a connection, so that they are the ones to close it.
constexpr Millis idle_limit = 75s;
constexpr Millis pause_limit = 5s;
constexpr Millis transfer_limit = 60s;
constexpr int max_long_answers = 16;

// Returns how many bytes the socket took, or -1 if the client is gone.
ssize_t send_some(int socket, std::string_view bytes) {
  const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  return sent < 0 && errno == EAGAIN ? 0 : sent;
}

}  // namespace

void ClientConnection::advance() {
  if (phase_ == Phase::sending) {
    send_rest();
  } else if (phase_ == Phase::idle || phase_ == Phase::receiving || phase_ == Phase::closing) {
    receive();
  }
}

const WholeRequest& ClientConnection::wait() {
  enter(Phase::waiting);
  request_bytes_ = whole_.body.size();
  return whole_;
}

WholeRequest ClientConnection::take_request() {
  enter(Phase::answering);
  return std::exchange(whole_, {});
}

void ClientConnection::send(Answer answer) {
  enter(Phase::sending);
  request_bytes_ = 0;
  answer_ = std::move(answer);
  sent_ = 0;
  send_rest();
}

void ClientConnection::dismiss(const Problem& problem) {
  if (phase_ == Phase::receiving || phase_ == Phase::waiting) {
    refuse(problem);
  } else {
    enter(Phase::closed);
  }
}

void ClientConnection::run_out_of_memory() noexcept {
  constexpr std::string_view answer =
      "HTTP/1.1 503 Service Unavailable\r\nConnection: Close\r\nRetry-After: 1\r\n"
      "Content-Type: application/problem+json\r\n\r\n"
      R"({"title":"Service Unavailable","status":503,"detail":"the host is out of memory; send the request again"})"
      "\n";
  forget_request();
  if (phase_ == Phase::sending || phase_ == Phase::closing) return enter(Phase::closed);
  send_some(fd(), answer);
  close();
}

bool ClientConnection::is_late(Instant now) const {
  if (phase_ == Phase::idle) return now > began_ + idle_limit;
  if (phase_ == Phase::waiting) return now > began_ + transfer_limit;
  return phase_ != Phase::answering && (now > last_progress_ + pause_limit || now > began_ + transfer_limit);
}

void ClientConnection::time_out() {
  if (phase_ == Phase::waiting) return dismiss(shortage("requests"));
  dismiss({408, cat("the request must arrive within ", format_duration(transfer_limit), ", with no pause of ",
                    format_duration(pause_limit))});
}

void ClientConnection::enter(Phase phase) {
  phase_ = phase;
  began_ = last_progress_ = Clock::now();
}

void ClientConnection::receive() {
  std::array<char, 65536> block;
  const ssize_t size = recv(fd(), block.data(), block.size(), 0);
  if (size < 0 && errno == EAGAIN) return;
  if (size <= 0) return dismiss({400, "the connection ends in the middle of the request"});
  last_progress_ = Clock::now();
  if (phase_ == Phase::closing) return;
  reader_.add({block.data(), static_cast<size_t>(size)});
  read_request();
}

void ClientConnection::read_request() {
  constexpr std::string_view go_ahead = "HTTP/1.1 100 Continue\r\n\r\n";
  try {
    if (std::optional<WholeRequest> whole = reader_.next(wants_body_)) {
      whole_ = std::move(*whole);
      enter(Phase::arrived);
    } else if (reader_.take_continue() && send_some(fd(), go_ahead) != std::ssize(go_ahead)) {
      enter(Phase::closed);
    } else if (phase_ == Phase::idle && reader_.has_begun()) {
      enter(Phase::receiving);
    }
  } catch (const Problem& problem) {
    refuse(problem);
  }
}

void ClientConnection::refuse(const Problem& problem) {
  Exchange exchange(
      {.request = {.method = phase_ == Phase::waiting ? whole_.request.method : reader_.method()}});
  forget_request();
  exchange.refuse(problem);
  send(exchange.take_answer());
}

// Assigning empty ones would keep their memory.
void ClientConnection::forget_request() {
  const RequestReader spent_reader = std::exchange(reader_, {});
  const WholeRequest spent_arrival = std::exchange(whole_, {});
  request_bytes_ = 0;
}

void ClientConnection::send_rest() {
  const ssize_t sent = send_some(fd(), std::string_view(answer_.bytes).substr(sent_));
  if (sent < 0) return enter(Phase::closed);
  if (sent > 0) last_progress_ = Clock::now();
  sent_ += sent;
  if (sent_ < answer_.bytes.size()) return;

  if (std::exchange(answer_, {}).keep_alive) {
    enter(Phase::idle);
    if (reader_.has_begun()) read_request();
  } else {
    close();
  }
}

void ClientConnection::close() {
  shutdown(fd(), SHUT_WR);
  enter(Phase::closing);
}

void LongAnswer::send(std::string_view bytes) {
  if (!std::exchange(counted_, true) && ++under_way_ > max_long_answers) {
    throw Problem(503, "too many long answers are being sent; try again, or ask for fewer rows",
                  {{"Retry-After", "1"}});
  }
  for (Instant last_progress = Clock::now(); !bytes.empty();) {
    const Instant start = Clock::now();
    pollfd room{.fd = socket_, .events = POLLOUT};
    poll(&room, 1, 100);
    const ssize_t sent = send_some(socket_, bytes);
    const Instant now = Clock::now();
    waited_ += now - start;
    if (sent > 0) last_progress = now;
    if (sent < 0 || stop_.stop_requested() || now > last_progress + pause_limit || waited_ > transfer_limit) {
      throw ClientGone();
    }
    bytes.remove_prefix(sent);
  }
}

}  // namespace jobdock::runner
