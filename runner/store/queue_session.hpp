#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "redis/redis.hpp"
#include "store/acks.hpp"

namespace jobdock::runner {

// Another host has reaped the lease, and with it every job that it held.
struct LeaseLost : std::runtime_error {
  LeaseLost() : std::runtime_error("the lease is lost") {}
};

struct ClaimRequest {
  size_t count = 0;
  Nanos start_interval{0};
  std::vector<std::string_view> runnable;  // job names, whose parked jobs come first
};

struct Claim {
  int64_t now_ms = 0;  // Redis's
  bool paused = false;
  int workers = 0;         // set by `queue scale`; 0 if it is not
  bool exhausted = false;  // nothing more can be claimed until a notification comes
  int64_t waiting = 0;     // that are left
  std::optional<Millis> next_due;
  std::chrono::microseconds next_start{0};
  Token first_token = 0;
  std::vector<std::string> records;
};

enum class KeyState : char { acquired = 'a', busy = 'h', kept = 'd' };

// One host's dealings with one queue, under one lease. Calls throw LeaseLost or Outage. After an Outage
// nobody knows what the last call did, so open() must come next.
class QueueSession {
 public:
  // It subscribes only if that leaves so many descriptors free, besides the spare ones.
  QueueSession(Redis& redis, std::string lease, std::string queue, int descriptors_to_leave = 0);

  const std::string& lease() const { return lease_; }
  // A failover closes it too: the subscription may be on a dead server, and the new one may lack the last
  // acks.
  bool is_open() const { return is_open_ && generation_ == redis_.generation(); }

  // Fences off calls that are still on their way, and returns the tokens that Redis holds.
  std::vector<Token> open();
  void close();

  // The session works without: a full Redis 8 refuses a subscriber, and only draining will make room.
  bool is_subscribed() const { return subscription_ != nullptr; }
  void subscribe();
  // Readable when the queue may have changed; negative without a subscription.
  int subscription_fd() const { return subscription_ ? subscription_->fd() : -1; }
  void read_notifications();

  // Acknowledges and claims in one round trip.
  Claim exchange(const AckList& acks, const ClaimRequest& request);

  // A job whose key is `kept` has thereby ended done, as a duplicate.
  std::vector<KeyState> acquire_keys(const std::vector<std::pair<Token, std::string>>& keys);

 private:
  Words fenced(Words arguments) const;

  Redis& redis_;
  std::string lease_;
  std::string queue_;
  int descriptors_to_leave_;
  bool is_open_ = false;
  int64_t epoch_ = 0;
  uint64_t generation_ = 0;
  Token next_token_ = 1;
  std::unique_ptr<Connection> subscription_;
};

}  // namespace jobdock::runner
