// Admissions that are too large for one script.
#include <gmock/gmock.h>

#include "intake/sources/inbox.hpp"
#include "store/enqueue.hpp"
#include "store/status.hpp"
#include "unit/servers.hpp"

namespace jobdock::runner {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Routes routes_with(size_t listeners) {
  Routes routes{.queues = {"a", "b"}};
  for (size_t at = 0; at < listeners; ++at) {
    routes.events["E"].listeners.push_back({.name = cat("L", at), .job = "J", .queue = at == 0 ? "a" : "b"});
  }
  return routes;
}

class InParts : public WithRedis {
 protected:
  InParts() {
    publish_routes(redis, routes_with(2));
    for (const std::string& text : texts) events.push_back({.event = "E", .id = text, .data = text});
  }

  // Sends the events, and runs `before` ahead of each call to Redis, with the call's number.
  std::vector<Receipt> send(const std::function<void(int)>& before) {
    int calls = 0;
    Redis guarded(redis, [&] { before(calls++); });
    return Producer(guarded).send(events);
  }

  const Strings texts = numbers(2100);
  std::vector<Message> events;
  Producer host{redis};
};

TEST_F(InParts, AllOrNoneAreQueuedWhereverTheSenderDies) {
  int half_done = 0;
  bool has_died = true;
  for (int fatal_call = 0; has_died; ++fatal_call) {
    redis.command({"FLUSHALL"});
    publish_routes(redis, routes_with(2));
    try {
      send([&](int call) {
        if (call == fatal_call) throw Outage("dead");
      });
      has_died = false;
    } catch (const Outage&) {
      half_done += !keys("committed").empty() && !keys("waiting:a").empty() ? 1 : 0;
    }

    maintain_intake(host, {});

    const Strings queued = waiting_data("a");
    EXPECT_TRUE(queued == texts || (has_died && queued.empty() && keys("seen:*").empty())) << fatal_call;
    EXPECT_EQ(waiting_data("b"), queued);
    for (const std::string& left : keys("staged:*")) EXPECT_GT(redis.command({"TTL", left}).integer, 0);
  }
  EXPECT_GT(half_done, 0);
}

TEST_F(InParts, ReceiptsAndPositionsAreRightThoughAHostQueuesTheParts) {
  host.send(events[1500]);

  const std::vector<Receipt> receipts = send([&](int) { maintain_intake(host, {}); });

  for (size_t at = 0; at < receipts.size(); ++at) ASSERT_EQ(receipts[at].duplicate, at == 1500) << at;
  EXPECT_EQ(read_status(redis, "E", "2099").at(0).position, 2099);
  EXPECT_THAT(keys("repeats:*"), IsEmpty());
}

TEST_F(InParts, ASenderFinishesWhatADeadOneLeft) {
  const auto die_once_committed = [&](int) {
    if (!keys("committed").empty()) throw Outage("dead");
  };
  EXPECT_THROW(send(die_once_committed), Outage);

  for (const Receipt& receipt : host.send(events)) ASSERT_TRUE(receipt.duplicate);

  EXPECT_EQ(waiting_data("a"), texts);
}

TEST_F(InParts, RoutesThatChangeBeforeTheCommitAreFollowed) {
  send([&](int call) {
    if (call == 3) publish_routes(redis, routes_with(1));
  });

  EXPECT_EQ(waiting_data("a"), texts);
  EXPECT_THAT(list("waiting:b"), IsEmpty());
  EXPECT_THAT(keys("staged:*"), IsEmpty());
}

TEST_F(InParts, NothingStaysIfRedisFillsUpOrLosesAPart) {
  const Strings before = keys("*");
  EXPECT_THROW(send([&](int call) {
                 if (call == 3) redis.command({"DEL", keys("staged:*").at(0)});
               }),
               Outage);
  EXPECT_THROW(send([&](int call) {
                 if (call == 3) redis.command({"CONFIG", "SET", "maxmemory", "1"});
               }),
               RedisFull);

  EXPECT_THAT(keys("*"), testing::UnorderedElementsAreArray(before));
}

TEST_F(InParts, AStepOfTheInboxEndsEarlyIfItsEventsHaveManyListeners) {
  publish_routes(redis, routes_with(200));
  for (const std::string& text : numbers(100)) push("inbox", {format_message({.event = "E", .data = text})});

  route_inbox(host, {});
  EXPECT_LT(list("waiting:a").size(), 30);

  while (WorkList::inbox(redis).depth() > 0) route_inbox(host, {});
  EXPECT_EQ(waiting_data("a"), numbers(100));
}

}  // namespace
}  // namespace jobdock::runner
