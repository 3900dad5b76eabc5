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
class Doorbell {
 public:
  Doorbell();

  int fd() const { return event_.get(); }
  void ring() const;
  void reset() const;

 private:
  Descriptor event_;
};

}  // namespace jobdock::runner
