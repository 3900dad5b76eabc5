#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "intake/routing.hpp"
#include "redis/redis.hpp"
#include "store/published_routes.hpp"
#include "system/log.hpp"

namespace jobdock::runner {

// No host has published its routes yet, or a later release has.
struct NoRoutes : Outage {
  using Outage::Outage;
};

// Routes messages and queues their jobs, by the routes that are published in Redis at that moment.
// Thread-safe. Each message must have passed check_message or parse_message. Calls throw Outage.
class Producer {
 public:
  // With a log, each message that is accepted or a duplicate is one line of it.
  explicit Producer(Redis& redis, const Log* log = nullptr) : redis_(redis), log_(log) {}

  // From now on, routes by these and never by the published routes: for a command while no host runs.
  void use(const Routes& routes);

  // Those given to use(), or else the published ones. Never null.
  std::shared_ptr<const Revision> routes();
  // The same, but perhaps out of date: it asks Redis only the first time.
  std::shared_ptr<const Revision> known_routes();

  // Throws Unroutable if send() would. It asks Redis only the first time, and about a name it does not know.
  void check(const Message& message);

  // Queues all of the messages, or none. About 1,000 a call is fastest. Throws
  // Unroutable, or TooLarge if they make over 100,000 jobs or 256 MiB.
  std::vector<Receipt> send(std::span<const Message> messages);
  Receipt send(const Message& message);

  // The same in two steps, so that the next messages can be routed while Redis takes the last. They must
  // outlive the second.
  struct Routed {
    std::shared_ptr<const Revision> revision;
    Routing routing;
  };
  Routed route(std::span<const Message> messages);
  std::vector<Receipt> send(std::span<const Message> messages, Routed routed);

  // Queues what `fill` adds, and removes as many `inbox` entries or moves the bookmark in the same step. If
  // the routes prove to have changed, `fill` is called again. Returns nothing if another host was first.
  using Fill = std::function<void(Routing& routing)>;
  std::optional<std::vector<Receipt>> enqueue(const Fill& fill, const ListHead* inbox = nullptr,
                                              const Submission::Bookmark* bookmark = nullptr);

  Redis& redis() const { return redis_; }
  const Log* log() const { return log_; }

 private:
  Routed route(const Fill& fill, std::shared_ptr<const Revision> revision);
  std::optional<std::vector<Receipt>> submit(Routed routed, const Fill& fill,
                                             Submission::Conditions conditions);

  Redis& redis_;
  const Log* log_;
  std::mutex mutex_;
  std::shared_ptr<const Revision> revision_;  // its id is empty if it came from use()
};

}  // namespace jobdock::runner
