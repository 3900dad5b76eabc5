#include "system/descriptor.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <system_error>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

DescriptorPair own(const std::array<int, 2>& fds) {
  DescriptorPair pair{Descriptor(fds[0]), Descriptor(fds[1])};
  checked(fcntl(pair.ours.get(), F_SETFL, O_NONBLOCK), "fcntl");
  if (is_spare_descriptor(pair.theirs.get())) throw_descriptor_limit();
  return pair;
}

constexpr rlim_t spare_descriptors = 64;

rlim_t descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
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

Wakeup::Wakeup() : event_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an eventfd")) {
  if (is_spare_descriptor(fd())) throw_descriptor_limit();
}

void Wakeup::notify() const {
  eventfd_write(fd(), 1);
}

void Wakeup::reset() const {
  eventfd_t count = 0;
  eventfd_read(fd(), &count);
}

// The kernel hands out the lowest number that is free, so all below `fd` were in use.
bool is_spare_descriptor(int fd) {
  const rlim_t limit = descriptor_limit();
  return static_cast<rlim_t>(fd) >= limit - std::min(spare_descriptors, limit / 4);
}

void throw_descriptor_limit() {
  throw std::system_error(EMFILE, std::generic_category(),
                          cat("the limit of ", descriptor_limit(), " file descriptors is reached; raise ",
                              "`ulimit -n` or the unit's LimitNOFILE, or serve fewer queues with --queues"));
}

}  // namespace jobdock::runner
