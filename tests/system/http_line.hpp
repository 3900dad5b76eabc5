// HTTP by hand, for tests in which it matters when bytes are sent and read.
#pragma once

#include <arpa/inet.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <string>
#include <utility>

#include "support/host.hpp"
#include "support/sanitizers.hpp"

namespace jobdock::test {

inline std::string head(const std::string& method, const std::string& target,
                        const std::string& headers = "") {
  return method + " " + target + " HTTP/1.1\r\nHost: localhost\r\n" + headers + "\r\n";
}

inline std::string post_head(size_t length, const std::string& headers = "") {
  return head("POST", "/v1/events", "Content-Length: " + std::to_string(length) + "\r\n" + headers);
}

// A client that sends and reads only when it is told to.
class Line {
 public:
  explicit Line(const Host& host, const std::string& bytes = "") {
    const auto port = static_cast<uint16_t>(std::stoi(host.url().substr(host.url().rfind(':') + 1)));
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    // A sanitizer checks each byte that the host reads, and some tests ask for many megabytes at once.
    const timeval limit{patience.count() * (sanitized ? 4 : 1), 0};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
      setsockopt(socket_, SOL_SOCKET, option, &limit, sizeof limit);
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      throw std::runtime_error("cannot connect to " + host.url());
    }
    send(bytes);
  }
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line() { close(socket_); }

  void send(const std::string& bytes) const { ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  bool has_input() const {
    pollfd input{.fd = socket_, .events = POLLIN};
    return poll(&input, 1, 0) > 0;
  }

  // What comes next, up to and with `mark`, or up to the connection's end.
  std::string read(const std::string& mark = "") {
    std::array<char, 65536> block{};
    while (mark.empty() || input_.find(mark) == std::string::npos) {
      const ssize_t size = recv(socket_, block.data(), block.size(), 0);
      if (size < 0 && errno == EAGAIN) throw WaitTimeout("the host has sent only: " + input_.substr(0, 500));
      if (size <= 0) return std::exchange(input_, {});
      input_.append(block.data(), size);
    }
    std::string text = input_.substr(0, input_.find(mark) + mark.size());
    input_.erase(0, text.size());
    return text;
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string input_;
};

}  // namespace jobdock::test
