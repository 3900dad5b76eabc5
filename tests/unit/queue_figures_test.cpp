// The figures that the scripts keep an index for, against the jobs themselves.
#include <algorithm>

#include "store/leases.hpp"
#include "store/monitor_lead.hpp"
#include "store/queues.hpp"
#include "store/scripts.hpp"
#include "support/wait.hpp"
#include "unit/property.hpp"
#include "unit/queue_session.hpp"
#include "unit/servers.hpp"

namespace jobdock::runner {
namespace {

using namespace std::chrono_literals;

// The queue "q", which a host serves, and "source", from which jobs are moved to it.
class Figures : public WithRedis {
 protected:
  Figures() {
    renew_lease(redis, {"host", 1h, "{}", true});
    host.open();
  }

  void move_in(const std::vector<Millis>& ages) {
    const int64_t now_ms = read_clock_ms(redis);
    Strings records;
    for (const Millis age : ages) records.push_back(encode_record({.due_ms = now_ms - age.count()}));
    push("waiting:source", records);
    empty_queue(redis, "source", "q", std::ssize(ages));
  }

  // Ends the first jobs of "q" in this way.
  void end(size_t count, Ack ending) {
    const auto claim = host.exchange({}, {.count = count});
    ending.payload = encode_body(Record());
    std::vector<Ack> acks(claim.records.size(), ending);
    AckList batch;
    for (Token token = claim.first_token; Ack & ack : acks) {
      ack.token = token++;
      batch.add(ack);
    }
    host.exchange(batch, {});
  }

  QueueFigures figures(const std::string& queue = "q") {
    const std::vector<QueueFigures> all = queue_figures(redis, {queue});
    return *std::ranges::find(all, queue, &QueueFigures::name);
  }

  QueueSession host{redis, "host", "q"};
};

TEST_F(Figures, TheOldestWaitIsTheOldestJobsHoweverJobsAreMovedInAndClaimed) {
  EXPECT_TRUE(rc::check([&] {
    if (any_number(0, 1) == 0) {
      std::vector<Millis> ages(any_number(1, 8));
      for (Millis& age : ages) age = any_number(1, 30) * 1h;
      move_in(ages);
    } else {
      end(any_number(1, 12), {});
    }

    const int64_t before_ms = read_clock_ms(redis);
    const int64_t oldest_ms = figures().oldest_ms;
    int64_t due_ms = read_clock_ms(redis);
    const int64_t slack_ms = due_ms - before_ms;
    for (const std::string& record : list("waiting:q"))
      due_ms = std::min(due_ms, decode_record(record).due_ms);
    RC_ASSERT(std::abs(before_ms - due_ms - oldest_ms) <= slack_ms);
  }));
}

TEST_F(Figures, OnlyJobsThatMadeAnAttemptAndAreNotDueCountAsRetrying) {
  move_in(std::vector<Millis>(9));

  end(2, {.kind = Ack::Kind::later, .ran = true, .delay = 1h});
  end(3, {.kind = Ack::Kind::later, .ran = false, .delay = 1h});
  end(4, {.kind = Ack::Kind::later, .ran = true, .delay = 0ms});

  test::wait_until("the short delays have passed", [&] { return figures().waiting == 4; });
  EXPECT_EQ(figures().delayed, 5);
  EXPECT_EQ(figures().retrying, 2);
  end(4, {});
  EXPECT_EQ(redis.command({"ZCARD", redis.key("retrying:q")}).integer, 2) << "the index keeps no others";
}

TEST_F(Figures, RetriesFollowAMoveAndEndWithAClear) {
  move_in(std::vector<Millis>(700));
  for (int step = 0; step < 7; ++step) end(100, {.kind = Ack::Kind::later, .ran = step > 0, .delay = 1h});

  empty_queue(redis, "q", "other", 400);
  EXPECT_EQ(figures().retrying, 300);
  EXPECT_EQ(figures("other").retrying, 300);

  empty_queue(redis, "q", "", 1000);
  empty_queue(redis, "other", "", 1000);
  EXPECT_EQ(keys("retrying:*"), Strings());
}

TEST_F(Figures, RetriesThatAnOlderReleaseClearedDoNotCount) {
  move_in(std::vector<Millis>(5));
  end(5, {.kind = Ack::Kind::later, .ran = true, .delay = 1h});

  redis.command({"ZREMRANGEBYRANK", redis.key("delayed:q"), "0", "2"});

  EXPECT_EQ(figures().retrying, 2);
}

}  // namespace
}  // namespace jobdock::runner
