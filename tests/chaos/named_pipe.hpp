#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <string_view>
#include <system_error>

namespace jobdock::chaos {

// A pipe in the file system. While this object lives, opening it never waits, and a reader meets no end.
class NamedPipe {
 public:
  explicit NamedPipe(std::filesystem::path path) : path_(std::move(path)) {
    if (mkfifo(path_.c_str(), 0600) == 0) fd_ = open(path_.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (fd_ < 0) throw std::system_error(errno, std::generic_category(), "cannot make " + path_.string());
  }
  NamedPipe(const NamedPipe&) = delete;
  NamedPipe& operator=(const NamedPipe&) = delete;
  ~NamedPipe() {
    unlink(path_.c_str());
    close(fd_);
  }

  const std::filesystem::path& path() const { return path_; }

  // Returns how many of the bytes there was room for.
  size_t write(std::string_view bytes) const {
    return std::max<ssize_t>(::write(fd_, bytes.data(), bytes.size()), 0);
  }

 private:
  std::filesystem::path path_;
  int fd_ = -1;
};

}  // namespace jobdock::chaos
