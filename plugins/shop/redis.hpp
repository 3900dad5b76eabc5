#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

struct redisContext;

namespace shop {

// Redis is out of reach, or the connection broke. The script may have run all the same.
class RedisDown : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Runs Lua scripts through hiredis. Thread-safe. No message of it holds the password.
class Redis {
 public:
  using Strings = std::vector<std::string>;

  // `url` is redis://[user:password@]host[:port][/number] or unix:PATH. Throws jobdock::BadSetting otherwise.
  explicit Redis(const std::string& url);

  // The script must return a list of strings, and be harmless to repeat: if it fails on a connection that
  // was idle, it is sent once more on a new one. Throws RedisDown, or std::runtime_error if Redis refuses.
  Strings run(const std::string& script, const Strings& keys, const Strings& arguments = {});

 private:
  void connect();
  Strings call(const Strings& words);

  std::string host_;  // or the path of a Unix socket, if there is no port
  uint16_t port_ = 0;
  std::vector<Strings> login_;  // the commands that each connection starts with
  std::mutex mutex_;
  std::shared_ptr<redisContext> connection_;
};

}  // namespace shop
