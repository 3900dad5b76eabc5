// What hosts share about deploys: the commands for each, and the plugin files that were rolled back.
#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "config/bindings.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {

// How a command reaches a host, and its answer comes back: a short-lived list with one reader.
class Mailbox {
 public:
  static Mailbox of_host(Redis& redis, const std::string& lease) { return {redis, "commands:" + lease}; }
  static Mailbox of_request(Redis& redis, const std::string& id) { return {redis, "answers:" + id}; }

  void post(const std::string& text) const;

  // Waits up to a second.
  std::optional<std::string> take(const std::stop_token& stop = {}) const;

 private:
  Mailbox(Redis& redis, std::string name) : redis_(redis), name_(std::move(name)) {}

  Redis& redis_;
  std::string name_;
};

// The reason, by the file's SHA-256.
using Rejections = ByName<std::string>;

Rejections read_rejections(Redis& redis);
void reject_plugin(Redis& redis, const std::string& sha256, const std::string& reason);

}  // namespace jobdock::runner
