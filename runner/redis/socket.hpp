#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "config/address.hpp"
#include "model/units.hpp"

namespace jobdock::runner {

// The bytes to and from one Redis server: over TCP, TLS or a Unix socket. Every failure throws Outage, after
// which the socket is of no more use.
class Socket {
 public:
  // Connects to the address's first host. No send or receive waits longer than `timeout`.
  Socket(const ServerAddress& address, Millis timeout);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  void send(std::string_view bytes);
  // Waits for at least one byte, and returns how many it stored.
  size_t receive(char* buffer, size_t size);

  int fd() const;
  // Whether TLS has read bytes that receive() has not returned yet, which polling fd() does not show.
  bool has_buffered_input() const;

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  struct Layers;

  std::string name_;
  std::unique_ptr<Layers> layers_;
};

}  // namespace jobdock::runner
