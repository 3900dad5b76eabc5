// "redis": "private": a redis-server of the host's own, on a socket that no other user can reach.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <thread>

#include "system/descriptor.hpp"
#include "system/log.hpp"

namespace jobdock::runner {

// The private Redis cannot start, and waiting will not change that. The message has the remedy.
struct PrivateRedisFailed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Keeps the server running for as long as it lives.
class PrivateRedis {
 public:
  // Its files lie beside `socket`. Throws std::runtime_error if it cannot start. It does not wait for a
  // server that has much to load, so that one can fail later.
  PrivateRedis(std::filesystem::path socket, const Log& log);

  // Throws PrivateRedisFailed once it has given up starting the server. Thread-safe.
  void throw_if_failed() const;

 private:
  struct Ending {
    std::string error;
    bool has_served = false;
  };

  void supervise(const std::stop_token& stop);
  Ending run_server(const std::stop_token& stop);
  void note_serving();

  const std::filesystem::path socket_;
  const Log& log_;
  Descriptor lock_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool has_served_ = false;
  std::string failure_;
  std::jthread thread_;
};

}  // namespace jobdock::runner
