// The record of deploys, and the commands that bring them to the hosts.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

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

// What one host did for one deploy.
struct DeployReport {
  // Few and short lines, for Redis. The host's log has them all.
  DeployReport shortened() const;

  std::vector<std::string> changes;
  std::vector<std::string> refusals;
  std::vector<std::string> notes;
};

struct HostReport : DeployReport {
  std::string host;
  bool answered = true;
};

// Why a deploy is made.
struct DeployCause {
  std::string key;     // the same on all hosts that take part
  std::string action;  // "reload", "promote", "rollback", "allow" or "start"
  std::string who;
  std::string reason;
  std::string change;  // one that no host makes
};

struct RecordEntry {
  HostReport report;
  std::string lease;  // of a host that is to get the command
};

struct RecordReceipt {
  int64_t id = 0;  // the deploy's number
  int64_t now_ms = 0;
};

// Opens the record, if this is the first that Redis hears of the deploy, and adds the reports. `command` is a
// JSON object, to which the deploy's "rank" and "at_ms" are added.
RecordReceipt record_deploy(Redis& redis, const DeployCause& cause, const std::vector<RecordEntry>& entries,
                            const std::string& command = "");

struct DeployRecord {
  // Those of all hosts, each once.
  std::vector<std::string> changes() const;

  int64_t id = 0;
  int64_t at_ms = 0;
  DeployCause cause;
  std::vector<HostReport> hosts;  // by name
};

// The last 200 are kept. Newest first.
inline constexpr int64_t kept_deploys = 200;
std::vector<DeployRecord> read_deploys(Redis& redis, int64_t limit = kept_deploys);

// The number of the last one.
int64_t count_deploys(Redis& redis);

}  // namespace jobdock::runner
