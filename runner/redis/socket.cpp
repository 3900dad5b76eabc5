#include "redis/socket.hpp"

#include <Poco/Net/StreamSocket.h>
#include <fcntl.h>
#include <sys/socket.h>

#include <cerrno>
#include <optional>
#include <system_error>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "redis/tls.hpp"
#include "system/files.hpp"

namespace jobdock::runner {
namespace {

namespace net = Poco::Net;

constexpr Millis connect_timeout = std::chrono::seconds(2);

Poco::Timespan span(Millis time) {
  return {time.count() * 1000};
}

net::StreamSocket connect(const ServerAddress& address, Millis timeout) {
  net::StreamSocket socket;
  if (address.file.empty()) {
    socket.connect(net::SocketAddress(address.host, address.port), span(connect_timeout));
    socket.setNoDelay(true);
    socket.setKeepAlive(true);
  } else {
    // A socket address holds about 100 bytes, and a data folder's path can be longer.
    const Descriptor file = open_file(address.file, O_PATH);
    socket.connect(net::SocketAddress(net::SocketAddress::UNIX_LOCAL, cat("/proc/self/fd/", file.get())));
  }
  socket.setReceiveTimeout(span(timeout));
  socket.setSendTimeout(span(timeout));
  return socket;
}

// Repeats a system call that a signal interrupts, and returns the number of bytes that it moved.
template <class Call>
size_t transfer(const Socket& socket, Call call) {
  while (true) {
    const ssize_t size = call();
    if (size > 0) return size;
    if (size == 0) socket.fail("the connection was closed");
    if (errno != EINTR) socket.fail(errno == EAGAIN ? "Timeout" : std::generic_category().message(errno));
  }
}

}  // namespace

struct Socket::Layers {
  net::StreamSocket plain;
  std::optional<Tls> tls;
};

Socket::Socket(const ServerAddress& address, Millis timeout)
    : name_(address.describe()), layers_(std::make_unique<Layers>()) {
  try {
    layers_->plain = connect(address, timeout);
    if (address.tls) layers_->tls.emplace(fd(), address.host, *address.tls);
  } catch (const Poco::Exception& error) {
    fail(error.displayText());
  } catch (const std::system_error& error) {
    fail(error.code().message());
  } catch (const TlsError& error) {
    fail(error.what());
  }
}

Socket::~Socket() = default;

void Socket::send(std::string_view bytes) try {
  if (layers_->tls) return layers_->tls->send(bytes);
  while (!bytes.empty()) {
    bytes.remove_prefix(
        transfer(*this, [&] { return ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL); }));
  }
} catch (const TlsError& error) {
  fail(error.what());
}

size_t Socket::receive(char* buffer, size_t size) try {
  if (layers_->tls) return layers_->tls->receive(buffer, size);
  return transfer(*this, [&] { return recv(fd(), buffer, size, 0); });
} catch (const TlsError& error) {
  fail(error.what());
}

int Socket::fd() const {
  return layers_->plain.impl()->sockfd();
}

bool Socket::has_buffered_input() const {
  return layers_->tls && layers_->tls->has_buffered_input();
}

void Socket::fail(std::string_view cause) const {
  throw Outage(cat("cannot reach Redis at ", name_, ": ", cause));
}

}  // namespace jobdock::runner
