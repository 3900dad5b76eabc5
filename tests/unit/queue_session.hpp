// One host's requests about one queue, each sent and waited for.
#pragma once

#include <stdexcept>

#include "store/queue_client.hpp"

namespace jobdock::runner {

struct LeaseLost : std::runtime_error {
  LeaseLost() : std::runtime_error("the lease is lost") {}
};

inline QueueReply carry_out(Redis& redis, const std::string& queue, const QueueRequest& request) {
  return decode_reply(script_for(request), redis.run(script_for(request), encode_request(queue, request)));
}

// Its calls throw LeaseLost if Redis fences them off.
class QueueSession {
 public:
  struct Claimed : Claim {
    Token first_token = 0;
  };

  QueueSession(Redis& redis, std::string lease, std::string queue)
      : redis_(redis), lease_(std::move(lease)), queue_(std::move(queue)) {}

  const std::string& lease() const { return lease_; }

  std::vector<Token> open() {
    epoch_ = std::chrono::floor<std::chrono::microseconds>(Clock::now().time_since_epoch()).count();
    std::vector<Token> held = ask({.opens = true}).held;
    for (const Token token : held) next_token_ = std::max(next_token_, token + 1);
    return held;
  }

  Claimed exchange(const AckList& acks, ClaimRequest claim) {
    claim.first_token = std::exchange(next_token_, next_token_ + claim.count);
    return {ask({.acks = acks, .claim = claim}).claim, claim.first_token};
  }

  std::vector<KeyState> acquire_keys(std::vector<KeyRequest> keys) {
    return ask({.keys = std::move(keys)}).keys;
  }

 private:
  QueueReply ask(QueueRequest request) {
    request.lease = lease_;
    request.epoch = epoch_;
    QueueReply reply = carry_out(redis_, queue_, request);
    if (reply.kind == QueueReply::Kind::lease_lost) throw LeaseLost();
    return reply;
  }

  Redis& redis_;
  std::string lease_;
  std::string queue_;
  int64_t epoch_ = 0;
  Token next_token_ = 1;
};

}  // namespace jobdock::runner
