// Carries the requests of many queues to Redis, and brings their replies and notifications, on two
// connections. No call waits. For one thread's use.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "redis/pipeline.hpp"
#include "store/queue_request.hpp"

namespace jobdock::runner {

class QueueClient {
  struct Mail;

 public:
  // One dispatcher's end.
  class Queue {
   public:
    Queue(QueueClient& client, std::string name);
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    ~Queue();

    // Only once the last has its reply, and this has no more to take.
    void send(const QueueRequest& request);

    bool has_news() const;
    std::optional<QueueReply> take_reply();
    // Whether the queue may have changed.
    bool take_notification();

   private:
    QueueClient& client_;
    std::string name_;
    std::shared_ptr<Mail> mail_;  // a call that is under way may outlive this object
    std::multimap<std::string, Mail*>::iterator place_;
  };

  // `wakeup` must be among what the thread waits for.
  QueueClient(Redis& redis, const Wakeup& wakeup);

  // As those of Pipeline. An outage interrupts every queue.
  void prepare_wait(Poller& poller) const;
  void receive(const Poller& poller) noexcept;
  void flush() noexcept;

 private:
  struct Mail {
    std::optional<QueueReply> reply;
    bool is_interrupted = false;  // after that reply
    bool is_notified = false;
    bool is_subscribed = false;
    Instant next_subscribe;
  };

  void run(const std::shared_ptr<Mail>& mail, const LuaScript& script, Words arguments);
  bool note_subscription(Mail& mail, Reply reply);
  QueueReply read(Reply reply, const LuaScript& script);
  void notify(const std::string& channel);
  void interrupt_all() noexcept;

  Redis& redis_;
  Pipeline calls_;
  Pipeline subscriptions_;
  std::multimap<std::string, Mail*> by_channel_;
  std::string error_;  // of the last outage
  Instant migrating_since_ = never;
};

// The script and the arguments that carry a request out, and the meaning of its reply.
const LuaScript& script_for(const QueueRequest& request);
Words encode_request(const std::string& queue, const QueueRequest& request);
QueueReply decode_reply(const LuaScript& script, Reply reply);

}  // namespace jobdock::runner
