#include "system/descriptor.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <string>
#include <system_error>

#include "system/descriptor_limit.hpp"

namespace jobdock::runner {
namespace {

DescriptorPair own(const std::array<int, 2>& fds) {
  DescriptorPair pair{Descriptor(fds[0]), Descriptor(fds[1])};
  checked(fcntl(pair.ours.get(), F_SETFL, O_NONBLOCK), "fcntl");
  if (is_spare_descriptor(pair.theirs.get())) throw_descriptor_limit();
  return pair;
}

}  // namespace

int checked(int result, std::string_view action) {
  if (result >= 0) return result;
  if (errno == EMFILE) throw_descriptor_limit();
  throw std::system_error(errno, std::generic_category(), std::string(action));
}

void Descriptor::reset() {
  if (fd_ >= 0) close(std::exchange(fd_, -1));
}

DescriptorPair make_socket_pair() {
  std::array<int, 2> fds{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()), "cannot make a socket pair");
  return own(fds);
}

DescriptorPair make_pipe() {
  std::array<int, 2> fds{};
  checked(pipe2(fds.data(), O_CLOEXEC), "cannot make a pipe");
  return own(fds);
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

Doorbell::Doorbell() : event_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an eventfd")) {
  if (is_spare_descriptor(fd())) throw_descriptor_limit();
}

void Doorbell::ring() const {
  eventfd_write(fd(), 1);
}

void Doorbell::reset() const {
  eventfd_t rings = 0;
  eventfd_read(fd(), &rings);
}

}  // namespace jobdock::runner
