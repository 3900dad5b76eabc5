// File descriptors. All are close-on-exec; every failure throws std::system_error.
#pragma once

#include <string_view>
#include <utility>

namespace jobdock::runner {

// Returns `result`, unless it is negative: then throws errno, with `action` in the message.
int checked(int result, std::string_view action);

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void reset();

 private:
  int fd_ = -1;
};

// A connected pair, of which `theirs` goes to a child process. Only `ours` is non-blocking.
struct DescriptorPair {
  Descriptor ours;
  Descriptor theirs;
};

DescriptorPair make_socket_pair();
// The child writes.
DescriptorPair make_pipe();

// Returns false if the other end is gone.
bool write_all(int fd, std::string_view bytes);

// Lets any thread wake one that polls.
class Wakeup {
 public:
  Wakeup();

  int fd() const { return event_.get(); }
  void notify() const;
  void reset() const;

 private:
  Descriptor event_;
};

// A host leaves its last file descriptors to the lease and to HTTP, so that one with too many queues can
// still say so. Returns whether `fd` is one of those, and so should not be kept.
bool is_spare_descriptor(int fd);

// Throws a std::system_error that names the limit, and the remedy.
[[noreturn]] void throw_descriptor_limit();

}  // namespace jobdock::runner
