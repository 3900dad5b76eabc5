#include "store/queue_session.hpp"

#include <utility>

#include "model/text.hpp"
#include "model/wire.hpp"
#include "store/scripts.hpp"
#include "system/descriptor.hpp"

namespace jobdock::runner {
namespace {

// From the clock, because a queue that is removed and added again gets a new session under the same lease.
int64_t next_epoch(int64_t last) {
  const auto micros = std::chrono::floor<std::chrono::microseconds>(Clock::now().time_since_epoch());
  return std::max(last + 1, micros.count());
}

const Script& acknowledge_script() {
  static const Script script("acknowledge", Script::Access::consume);
  return script;
}

void check_fence(const Reply& reply) {
  if (reply.is_nil()) throw LeaseLost();
}

}  // namespace

QueueSession::QueueSession(Redis& redis, std::string lease, std::string queue, int descriptors_to_leave)
    : redis_(redis),
      lease_(std::move(lease)),
      queue_(std::move(queue)),
      descriptors_to_leave_(descriptors_to_leave) {}

std::vector<Token> QueueSession::open() {
  static const Script script("open_session", Script::Access::consume);
  close();
  epoch_ = next_epoch(epoch_);
  generation_ = redis_.generation();
  // A script that Redis does not know yet is sent again, late. A claim would then overtake the jobs that the
  // same exchange gives back, so Redis learns to acknowledge now.
  redis_.run(acknowledge_script(), fenced({"", "", ""}));
  const Reply reply = redis_.run(script, fenced({}));
  check_fence(reply);
  std::vector<Token> tokens;
  for (const Reply& token : reply.list) tokens.push_back(WireReader(token.text).get<6>());
  for (const Token token : tokens) next_token_ = std::max(next_token_, token + 1);
  subscribe();
  is_open_ = true;
  return tokens;
}

void QueueSession::close() {
  is_open_ = false;
  subscription_.reset();
}

void QueueSession::subscribe() {
  subscription_ = redis_.subscribe(redis_.key("bell:" + queue_));
  if (subscription_ && is_spare_descriptor(subscription_->fd() + descriptors_to_leave_))
    subscription_.reset();
  if (subscription_ && subscription_->has_buffered_input()) read_notifications();
}

void QueueSession::read_notifications() {
  do {
    subscription_->receive();
  } while (subscription_->has_buffered_input());
}

Claim QueueSession::exchange(const AckList& acks, const ClaimRequest& request) {
  static const Script claim("claim", Script::Access::consume);
  std::string runnable;
  for (const std::string_view job : request.runnable) WireWriter(runnable).put_text<1>(job);
  // The tokens are spent even if the reply is lost.
  const Token first_token = std::exchange(next_token_, next_token_ + request.count);

  std::vector<Redis::Call> calls;
  if (!acks.empty())
    calls.push_back({acknowledge_script(), fenced({acks.simply_done_, acks.done_, acks.others_})});
  calls.push_back(
      {claim, fenced({cat(request.count), cat(first_token), cat(request.start_interval.count()), runnable})});
  std::vector<Reply> replies = redis_.run_all(std::move(calls));
  for (const Reply& reply : replies) check_fence(reply);

  Reply& reply = replies.back();
  Claim result{.now_ms = reply[0].integer,
               .paused = reply[1].integer != 0,
               .workers = static_cast<int>(reply[2].integer),
               .exhausted = reply[3].integer != 0,
               .waiting = reply[7].integer,
               .next_start = std::chrono::microseconds(reply[5].integer),
               .first_token = first_token};
  if (reply[4].integer >= 0) result.next_due = Millis(reply[4].integer);
  result.records.reserve(reply[6].list.size());
  for (Reply& record : reply[6].list) result.records.push_back(std::move(record.text));
  return result;
}

std::vector<KeyState> QueueSession::acquire_keys(const std::vector<std::pair<Token, std::string>>& keys) {
  static const Script script("acquire_keys", Script::Access::consume);
  std::string requests;
  for (const auto& [token, key] : keys) WireWriter(requests).put<6>(token).put_text<2>(key);
  const Reply reply = redis_.run(script, fenced({requests}));
  check_fence(reply);
  std::vector<KeyState> states;
  for (const char letter : reply.text) states.push_back(static_cast<KeyState>(letter));
  return states;
}

Words QueueSession::fenced(Words arguments) const {
  arguments.insert(arguments.begin(), {lease_, cat(epoch_), queue_});
  return arguments;
}

}  // namespace jobdock::runner
