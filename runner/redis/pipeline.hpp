#pragma once

#include <deque>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <thread>

#include "redis/handshake.hpp"
#include "redis/redis.hpp"
#include "system/descriptor.hpp"
#include "system/poller.hpp"

namespace jobdock::runner {

// Another server may have the namespace by now. Nothing is wrong, but what is under way must start again.
struct Relocated : Outage {
  Relocated() : Outage("another server has taken the namespace over") {}
};

// One connection on which many calls are under way at once, and none is waited for. It connects when it is
// first needed, on a thread of its own. For one thread's use.
class Pipeline {
 public:
  // The reply may be an error: see accept().
  using OnReply = std::function<void(Reply)>;
  using OnMessage = std::function<void(const std::string& channel)>;

  // `wakeup` tells that connecting has ended. Give `on_message` to one that subscribes.
  Pipeline(Redis& redis, const Wakeup& wakeup, OnMessage on_message = {})
      : redis_(redis), wakeup_(wakeup), on_message_(std::move(on_message)) {}

  // These only put the call in line. Commands run in that order; a script may be overtaken.
  void command(Words words, OnReply on_reply) {
    unsent_.push_back({nullptr, std::move(words), std::move(on_reply)});
  }
  void run(const LuaScript& script, Words arguments, OnReply on_reply) {
    unsent_.push_back({&script, std::move(arguments), std::move(on_reply)});
  }
  // For use in an OnReply, as that of Link.
  Reply accept(Reply reply) const { return link_->accept(std::move(reply)); }

  // Call prepare_wait() before each wait, receive() after it, and flush() once there are calls in line. The
  // last two throw Outage, after which only close() is of use.
  void prepare_wait(Poller& poller) const;
  void receive(const Poller& poller);
  void flush();
  // Forgets all calls, whether they have run or not.
  void close();

 private:
  struct Call {
    const LuaScript* script;  // null for a command, and once it was sent with its source
    Words words;
    OnReply on_reply;
  };

  void start_connecting();
  void finish_connecting();
  void deliver(Reply reply);
  void post(Call call);

  Redis& redis_;
  const Wakeup& wakeup_;
  OnMessage on_message_;
  std::deque<Call> unsent_;
  std::deque<Call> unanswered_;
  Instant deadline_ = never;  // for the next sign of life, while calls are unanswered

  std::optional<Link> link_;
  std::optional<uint64_t> generation_;  // of all links since the last close()
  std::future<Link> connecting_;
  std::jthread connector_;
};

}  // namespace jobdock::runner
