#include "redis/pipeline.hpp"

#include <gmock/gmock.h>

#include "store/scripts.hpp"
#include "support/wait.hpp"
#include "unit/servers.hpp"

namespace jobdock::runner {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Pipelining : public WithRedis {
 protected:
  Pipeline::OnReply keep() {
    return [this](Reply reply) { replies.push_back(std::move(reply)); };
  }

  // One round of an event loop.
  void turn(Pipeline& line) {
    line.flush();
    Poller poller;
    poller.add(wakeup.fd());
    line.prepare_wait(poller);
    poller.wake_by(Clock::now() + Millis(10));
    poller.wait();
    if (poller.ready(wakeup.fd())) wakeup.reset();
    line.receive(poller);
  }

  void turn_until(Pipeline& line, const std::function<bool()>& holds) {
    const Instant deadline = Clock::now() + test::patience;
    while (!holds()) {
      if (Clock::now() > deadline) throw test::WaitTimeout("timed out waiting for the pipeline");
      turn(line);
    }
  }

  void wait_for_replies(size_t count) {
    turn_until(pipeline, [&] { return replies.size() == count; });
  }

  Wakeup wakeup;
  Pipeline pipeline{redis, wakeup};
  std::vector<Reply> replies;
};

TEST_F(Pipelining, GivesEachCallItsOwnReplyInOrder) {
  for (int call = 0; call < 2000; ++call) pipeline.command({"INCR", "count"}, keep());

  wait_for_replies(2000);

  for (int64_t expected = 1; const Reply& reply : replies) ASSERT_EQ(reply.integer, expected++);
}

TEST_F(Pipelining, CarriesMoreThanASocketHoldsInBothDirections) {
  const std::string large = std::string(8 << 20, 'x') + "\r\n$3\r\n";
  pipeline.command({"RPUSH", "list", large, "", large}, keep());
  pipeline.command({"LRANGE", "list", "0", "-1"}, keep());
  pipeline.command({"GET", "absent"}, keep());

  wait_for_replies(3);

  EXPECT_EQ(replies[0].integer, 3);
  EXPECT_TRUE(replies[1][0].text == large && replies[1][1].text.empty() && replies[1][2].text == large);
  EXPECT_TRUE(replies[2].is_nil());
}

TEST_F(Pipelining, RunsAScriptThatRedisLacksExactlyOnce) {
  const std::string source = "return {redis.call('INCR', KEYS[1]), {ARGV[1], {}}}";
  const LuaScript script{source, sha1_hex(source)};
  pipeline.run(script, {"first"}, keep());
  pipeline.run(script, {"second"}, keep());

  wait_for_replies(2);

  EXPECT_EQ(replies[0][1][0].text, "first");
  EXPECT_EQ(replies[1][1][0].text, "second");
  EXPECT_EQ(replies[1][0].integer, 2);
}

TEST_F(Pipelining, AnErrorConcernsOnlyItsOwnCall) {
  pipeline.command({"INCRBY", "count", "many"}, keep());
  pipeline.command({"INCR", "count"}, keep());

  wait_for_replies(2);

  EXPECT_EQ(replies[0].kind, Reply::Kind::error);
  EXPECT_EQ(replies[1].integer, 1);
}

TEST_F(Pipelining, KeepsTurningWhileRedisGivesNoAnswer) {
  pipeline.command({"BLPOP", "gate", "0"}, keep());
  turn_until(pipeline, [&] {
    return redis.command({"INFO", "clients"}).text.find("blocked_clients:1") != std::string::npos;
  });
  EXPECT_THAT(replies, IsEmpty());

  redis.command({"RPUSH", "gate", "open"});

  wait_for_replies(1);
  EXPECT_EQ(replies[0][1].text, "open");
}

TEST_F(Pipelining, ACallThatIsCutOffIsAnOutageAndIsNotSentAgain) {
  pipeline.command({"INCR", "count"}, keep());
  pipeline.command({"BLPOP", "gate", "0"}, keep());
  wait_for_replies(1);

  server.call({"CLIENT", "KILL", "TYPE", "normal"});

  EXPECT_THROW(wait_for_replies(2), Outage);
  pipeline.close();
  pipeline.command({"GET", "count"}, keep());
  wait_for_replies(2);
  EXPECT_EQ(replies[1].text, "1");
}

TEST_F(Pipelining, AnIdleConnectionThatRedisClosesIsNoOutage) {
  pipeline.command({"INCR", "count"}, keep());
  wait_for_replies(1);

  server.call({"CLIENT", "KILL", "TYPE", "normal"});
  turn(pipeline);
  pipeline.command({"INCR", "count"}, keep());

  wait_for_replies(2);
  EXPECT_EQ(replies[1].integer, 2);
}

TEST_F(Pipelining, TellsMessagesFromReplies) {
  Strings channels;
  Pipeline subscriber(redis, wakeup, [&](const std::string& channel) { channels.push_back(channel); });
  subscriber.command({"SUBSCRIBE", "a"}, keep());
  turn_until(subscriber, [&] { return replies.size() == 1; });

  redis.command({"PUBLISH", "a", ""});
  subscriber.command({"SUBSCRIBE", "b"}, keep());
  turn_until(subscriber, [&] { return replies.size() == 2; });

  EXPECT_THAT(channels, ElementsAre("a"));
  EXPECT_EQ(replies[1][1].text, "b");
}

}  // namespace
}  // namespace jobdock::runner
