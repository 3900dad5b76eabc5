// Servers of the demo's own, with their files in its workspace. Each answers once it is constructed.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "demo/process.hpp"
#include "demo/workspace.hpp"

namespace demo {

// With an append-only file that is synced each second, as a host's private Redis has.
class RedisServer {
 public:
  explicit RedisServer(const Workspace& workspace);

  std::string url() const { return "unix:" + socket_.string(); }

 private:
  std::filesystem::path socket_;
  Process process_;
};

// On a free loopback port, with an empty database. Every commit is synced, as it is by default.
class MariaDbServer {
 public:
  explicit MariaDbServer(const Workspace& workspace);

  const std::string& url() const { return url_; }

 private:
  std::string url_;
  std::optional<Process> process_;
};

}  // namespace demo
