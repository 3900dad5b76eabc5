#include <gmock/gmock.h>

#include <algorithm>
#include <deque>

#include "store/enqueue.hpp"
#include "store/leases.hpp"
#include "store/published_routes.hpp"
#include "store/queues.hpp"
#include "store/server_checks.hpp"
#include "store/status.hpp"
#include "support/assertions.hpp"
#include "unit/property.hpp"
#include "unit/queue_session.hpp"
#include "unit/servers.hpp"
#include "unit/thrown.hpp"

namespace jobdock::runner {
namespace {

using namespace std::chrono_literals;
using test::mentions;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using Kind = Ack::Kind;
using State = ListenerStatus::State;

// The queue "q", and the hosts "a" and "b" that serve it.
class Store : public WithRedis {
 protected:
  Store() { start_hosts(); }

  void start_hosts() {
    for (QueueSession* host : {&a, &b}) {
      renew_lease(redis, {host->lease(), 1h, "{}", true});
      host->open();
    }
  }

  // One job for each text. A tracked one belongs to the event "E" whose id is that text.
  void enqueue(const Strings& texts, Millis delay = 0ms, Millis track = 0ms) {
    Submission acks;
    for (const std::string& data : texts) {
      Record record{.id = "id", .job = "J", .data = data};
      if (track > 0ms)
        record = {.event = "E", .event_id = data, .listener = "L", .track = track, .data = data};
      acks.add({.event = record.event,
                .event_id = record.event_id,
                .track = track,
                .jobs = {{"q", delay, record}}});
    }
    std::move(acks).submit(redis, {});
  }

  static QueueSession::Claimed claim(QueueSession& host, size_t count) {
    return host.exchange({}, {.count = count});
  }

  static void acknowledge(QueueSession& host, const std::vector<Ack>& list) {
    AckList acks;
    for (const Ack& ack : list) acks.add(ack);
    host.exchange(acks, {});
  }

  void let_run_out(const QueueSession& host) {
    redis.command({"ZADD", redis.key("leases"), "1", host.lease()});
  }

  // Returns how many jobs each step took back.
  std::vector<int64_t> reap_as(const QueueSession& host) {
    std::vector<int64_t> steps;
    while (const auto recovery = reap_expired_lease(redis, host.lease())) steps.push_back(recovery->jobs);
    return steps;
  }

  QueueFigures figures() { return queue_figures(redis, {"q"}).at(0); }
  ListenerStatus status(const std::string& id) { return read_status(redis, "E", id).at(0); }

  QueueSession a{redis, "a", "q"};
  QueueSession b{redis, "b", "q"};
};

TEST_F(Store, HandsOutAndSettlesMoreJobsThanLuaCanUnpack) {
  const Strings all = numbers(9000);
  enqueue(all);
  const auto taken = claim(a, 10'000);
  EXPECT_EQ(data_of(taken.records), all);
  EXPECT_TRUE(taken.exhausted);
  EXPECT_EQ(figures().running, 9000);

  std::vector<Ack> acks(all.size());
  const Record record;
  for (size_t at = 0; at < all.size(); ++at) acks[at] = {.token = taken.first_token + at, .record = &record};
  acknowledge(a, acks);
  EXPECT_EQ(figures().done, 9000);
  EXPECT_EQ(figures().unfinished(), 0);
}

TEST_F(Store, KeepsTheOrderAndIndexesOfPlainJobsAmongEvents) {
  Submission acks;
  const auto add_plain = [&](std::string_view queue, std::string_view data, Millis delay = 0ms) {
    acks.add({.jobs = {{queue, delay, {.data = data}}}});
  };
  const Record tracked{.event = "E", .event_id = "7", .listener = "L", .track = 1h, .data = "event"};
  const Submission::Entry event{
      .event = "E", .event_id = "7", .dedupe = 1h, .track = 1h, .jobs = {{"q", 0ms, tracked}}};
  add_plain("q", "1");
  add_plain("q", "2");
  acks.add(event);
  add_plain("q", "3");
  add_plain("r", "4");
  add_plain("q", "late", 1h);
  add_plain("q", "later", 1h);
  acks.add(event);
  add_plain("q", "5");

  EXPECT_THAT(std::move(acks).submit(redis, {}).duplicates, ElementsAre(7));
  EXPECT_THAT(waiting_data("q"), ElementsAre("1", "2", "event", "3", "5"));
  EXPECT_THAT(waiting_data("r"), ElementsAre("4"));
  EXPECT_EQ(figures().delayed, 2);
  EXPECT_EQ(status("7").position, 2);
}

TEST_F(Store, GivesJobsBackBeforeItClaimsEvenTheFirstTime) {
  enqueue(numbers(2));
  const Ack back{.kind = Kind::back, .token = claim(a, 1).first_token};
  AckList acks;
  acks.add(back);
  EXPECT_EQ(data_of(a.exchange(acks, {.count = 2}).records), numbers(2));
}

TEST_F(Store, BoundsAStepInBytes) {
  const Strings large(20, std::string(1 << 20, 'x'));
  enqueue(large);
  const auto taken = claim(a, 1000);
  EXPECT_THAT(taken.records, SizeIs(1));
  EXPECT_FALSE(taken.exhausted);
  push("inbox", large);
  EXPECT_THAT(WorkList::inbox(redis).peek(250, {}).entries, SizeIs(1));
}

TEST_F(Store, TakesALargeEntryOnceThoughTheNextLooksAlike) {
  Strings large(2, std::string(1 << 20, 'x'));
  large[1][1 << 19] = 'y';
  push("inbox", large);
  const WorkList inbox = WorkList::inbox(redis);
  const ListHead head = inbox.peek(250, {});
  inbox.remove(head);
  inbox.remove(head);
  EXPECT_TRUE(list("inbox") == Strings{large[1]});
}

TEST_F(Store, CountsAnEndingOnceHoweverOftenItIsSent) {
  enqueue(numbers(5));
  const Token first = claim(a, 5).first_token;
  const std::string body = encode_body(Record{.data = "again"});
  const std::vector<Ack> acks{{.token = first},
                              {.token = first + 1, .emitted = {"event"}},
                              {.kind = Kind::discarded, .token = first + 2},
                              {.kind = Kind::failed,
                               .token = first + 3,
                               .payload = "why",
                               .follow_up_queue = "undo",
                               .follow_up = body},
                              {.kind = Kind::later, .token = first + 4, .delay = 1h, .payload = body}};
  acknowledge(a, acks);
  acknowledge(a, acks);

  const QueueFigures queue = figures();
  EXPECT_THAT((std::array{queue.done, queue.discarded, queue.failed, queue.delayed, queue.running}),
              ElementsAre(2, 1, 1, 1, 0));
  EXPECT_THAT(list("inbox"), ElementsAre("event"));
  EXPECT_THAT(list("dead"), SizeIs(1));
  EXPECT_THAT(waiting_data("undo"), ElementsAre("again"));
}

TEST_F(Store, FencesOffAHostWhoseLeaseWasReaped) {
  enqueue({"1"});
  const Token token = claim(a, 1).first_token;
  EXPECT_THAT(reap_as(b), IsEmpty());
  let_run_out(a);
  EXPECT_THAT(reap_as(a), IsEmpty());
  reap_as(b);
  EXPECT_EQ(decode_record(claim(b, 1).records.at(0)).recoveries, 1);

  EXPECT_THROW(acknowledge(a, {{.token = token}}), LeaseLost);
  EXPECT_THROW(a.acquire_keys({{token, "key"}}), LeaseLost);
  EXPECT_THROW(a.open(), LeaseLost);
  EXPECT_FALSE(renew_lease(redis, {"a", 1h, "{}"}));
  EXPECT_EQ(figures().done, 0);
  EXPECT_EQ(figures().running, 1);
  EXPECT_THAT(live_hosts(redis), ElementsAre(testing::Field(&LiveHost::lease, "b")));
}

TEST_F(Store, FencesOffACallThatArrivesAfterAReconnect) {
  enqueue(numbers(3));
  const Token first = claim(a, 2).first_token;
  QueueSession reconnected(redis, "a", "q");
  EXPECT_THAT(reconnected.open(), testing::UnorderedElementsAre(first, first + 1));
  EXPECT_THROW(claim(a, 1), LeaseLost);
  EXPECT_GT(claim(reconnected, 1).first_token, first + 1);
  EXPECT_EQ(figures().running, 3);
}

TEST_F(Store, TakesJobsBackInShortStepsAndInTheirOrder) {
  enqueue(numbers(1300));
  claim(a, 1200);
  let_run_out(a);
  EXPECT_THAT(reap_as(b), ElementsAre(250, 250, 250, 250, 200, 0));
  EXPECT_EQ(waiting_data("q"), numbers(1300));
}

TEST_F(Store, CountsNoRecoveryAgainstTheJobsOfAHostThatStops) {
  enqueue({"1"});
  const Strings before = list("waiting:q");
  claim(a, 1);
  end_lease(redis, "a");
  EXPECT_EQ(list("waiting:q"), before);
  EXPECT_THAT(keys("*:a"), IsEmpty());
}

TEST_F(Store, PromotesDelayedJobsInShortStepsAndInTheirOrder) {
  enqueue({"late"}, 1h);
  enqueue(numbers(1200), 1ms);
  test::wait_until("they are due", [&] { return figures().oldest_ms > 0; });
  EXPECT_EQ(claim(a, 0).next_due, 0ms);
  EXPECT_THAT(waiting_data("q"), SizeIs(250));
  for (int step = 0; step < 3; ++step) claim(a, 0);
  const auto taken = claim(a, 2000);
  EXPECT_EQ(data_of(taken.records), numbers(1200));
  EXPECT_GT(taken.next_due, 50min);
}

TEST_F(Store, SharesOneRateBetweenHosts) {
  enqueue(numbers(10));
  const ClaimRequest request{.count = 10, .start_interval = 1h};
  EXPECT_THAT(a.exchange({}, request).records, SizeIs(1));
  const Claim refused = b.exchange({}, request);
  EXPECT_THAT(refused.records, IsEmpty());
  EXPECT_GT(refused.next_start, 50min);
}

TEST_F(Store, GivesNothingFromAPausedQueue) {
  enqueue({"1"});
  set_paused(redis, "q", true);
  set_workers(redis, "q", 9);
  const Claim paused = claim(a, 1);
  EXPECT_TRUE(paused.paused);
  EXPECT_EQ(paused.workers, 9);
  EXPECT_THAT(paused.records, IsEmpty());
  set_paused(redis, "q", false);
  EXPECT_THAT(claim(a, 1).records, SizeIs(1));
}

TEST_F(Store, KeepsAParkedJobForAHostThatCanRunIt) {
  enqueue(numbers(3));
  acknowledge(a, {{.kind = Kind::parked, .token = claim(a, 1).first_token, .payload = "J"}});
  EXPECT_EQ(figures().waiting, 3);
  EXPECT_THAT(data_of(claim(a, 1).records), ElementsAre("1"));
  EXPECT_THAT(data_of(b.exchange({}, {.count = 5, .runnable = Strings{"K", "J"}}).records),
              ElementsAre("0", "2"));
  EXPECT_THAT(keys("park*"), IsEmpty());
}

TEST_F(Store, HoldsAKeyOnlyWhileItsJobIsHeld) {
  enqueue(numbers(6));
  const Token of_a = claim(a, 1).first_token;
  const Token of_b = claim(b, 5).first_token;
  EXPECT_THAT(a.acquire_keys({{of_a, "k"}, {of_a, "k"}}),
              ElementsAre(KeyState::acquired, KeyState::acquired));
  EXPECT_THAT(b.acquire_keys({{of_b, "k"}}), ElementsAre(KeyState::busy));

  let_run_out(a);
  reap_as(b);
  EXPECT_THAT(b.acquire_keys({{of_b + 1, "k"}, {of_b + 2, "k"}}),
              ElementsAre(KeyState::acquired, KeyState::busy));
  acknowledge(b, {{.kind = Kind::discarded, .token = of_b + 1, .key = "k"}});
  EXPECT_THAT(b.acquire_keys({{of_b + 3, "k"}}), ElementsAre(KeyState::acquired));

  acknowledge(b, {{.token = of_b + 3, .key = "k", .keep_key = 1h}});
  EXPECT_THAT(b.acquire_keys({{of_b + 4, "k"}, {of_b + 4, "k"}}),
              ElementsAre(KeyState::kept, KeyState::kept));
  EXPECT_EQ(figures().done, 2);
}

TEST_F(Store, TracksAJobsPlaceAndExpiresItsStatusOnlyOnceItEnds) {
  const auto expires = [&] { return redis.command({"PTTL", keys("status:*:E:1").at(0)}).integer > 0; };
  enqueue(numbers(4), 0ms, 1h);
  EXPECT_EQ(status("3").position, 3);
  const Token first = claim(a, 2).first_token;
  EXPECT_EQ(status("3").position, 1);
  acknowledge(a, {{.kind = Kind::back, .token = first}, {.kind = Kind::running, .token = first + 1}});
  EXPECT_EQ(status("0").position, 0);
  EXPECT_EQ(status("3").position, 2);
  EXPECT_EQ(status("1").state, State::running);
  EXPECT_FALSE(expires());

  const Record record{.event = "E", .event_id = "1", .listener = "L", .track = 1h};
  acknowledge(a, {{.token = first + 1, .ran = true, .record = &record, .detail = "42"}});
  EXPECT_EQ(status("1").state, State::done);
  EXPECT_EQ(status("1").attempts, 1);
  EXPECT_EQ(status("1").detail, "42");
  EXPECT_TRUE(expires());
}

TEST_F(Store, MovesAndClearsAllButRunningJobs) {
  enqueue(numbers(1202));
  enqueue({"late"}, 1h, 1h);
  const Token first = claim(a, 2).first_token;
  acknowledge(a, {{.kind = Kind::parked, .token = first + 1, .payload = "J"}});

  EXPECT_EQ(empty_queue(redis, "q", "r", 10'000), 1202);
  const Strings all = numbers(1202);
  EXPECT_EQ(waiting_data("r"), Strings(all.begin() + 1, all.end()));
  EXPECT_EQ(status("late").state, State::delayed);
  EXPECT_EQ(figures().unfinished(), 1);

  EXPECT_EQ(empty_queue(redis, "r", "", 700), 700);
  EXPECT_EQ(queue_figures(redis, {"q"}).at(1).discarded, 700);
  EXPECT_EQ(status("late").state, State::discarded);
}

TEST_F(Store, AdmitsNothingIfTheRoutesOrTheInboxHaveChanged) {
  const auto submit = [&](const Submission::Conditions& conditions) {
    Submission acks;
    acks.add({.jobs = {{"q", 0ms, {.data = "1"}}}});
    return std::move(acks).submit(redis, conditions).kind;
  };
  publish_routes(redis, {});
  push("inbox", {"first", "second"});
  const ListHead head = WorkList::inbox(redis).peek(1, {});

  EXPECT_EQ(submit({"older", &head}), Submission::Result::Kind::routes_changed);
  EXPECT_EQ(submit({revision_id({}), &head}), Submission::Result::Kind::queued);
  EXPECT_EQ(submit({revision_id({}), &head}), Submission::Result::Kind::source_changed);
  WorkList::inbox(redis).remove(head);
  EXPECT_THAT(list("inbox"), ElementsAre("second"));
  EXPECT_THAT(list("waiting:q"), SizeIs(1));
}

TEST_F(Store, KeepsApartEventsWhoseNamesAndIdsJoinToTheSameText) {
  Submission acks;
  acks.add({.event = "a:b", .event_id = "c", .dedupe = 1h});
  acks.add({.event = "a", .event_id = "b:c", .dedupe = 1h});
  acks.add({.marker = "row", .event = "a", .event_id = "b:c", .dedupe = 1h});
  acks.add({.marker = "row"});
  const Submission::Result result = std::move(acks).submit(redis, {});
  EXPECT_THAT(result.duplicates, ElementsAre(2));
  EXPECT_THAT(result.already_queued, ElementsAre(3));
}

TEST_F(Store, RefusesProducersButDrainsWhenRedisIsFull) {
  enqueue({"1"});
  redis.command({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_TRUE(mentions(thrown<RedisFull>([&] { enqueue({"2"}, 0ms, 1h); }), {"full", "maxmemory"}));
  EXPECT_THAT(keys("status:*"), IsEmpty());
  acknowledge(a, {{.token = claim(a, 5).first_token}});
  EXPECT_EQ(figures().done, 1);
  EXPECT_EQ(figures().unfinished(), 0);
}

TEST_F(Store, GoesOnAfterRedisForgetsItsScriptsOrRestarts) {
  enqueue({"1"});
  redis.command({"SCRIPT", "FLUSH"});
  acknowledge(a, {{.token = claim(a, 1).first_token}});
  EXPECT_EQ(figures().done, 1);
  server.stop();
  server.start();
  enqueue({"2"});
  EXPECT_THAT(waiting_data("q"), ElementsAre("2"));
}

TEST_F(Store, RefusesTheNamespaceOfALaterRelease) {
  redis.command({"SET", redis.key("format"), "2"});
  EXPECT_THROW(Redis(redis_address(), "jobdock").command({"PING"}), UnsupportedRedis);
  EXPECT_NO_THROW(Redis(redis_address(), "other").command({"PING"}));
}

TEST_F(Store, WarnsOfSettingsThatLoseJobs) {
  redis.command({"CONFIG", "SET", "maxmemory-policy", "allkeys-lru"});
  EXPECT_TRUE(mentions(join(durability_warnings(redis), "\n"), {"allkeys-lru", "appendonly no"}));
}

class StoreProperty : public Store {
 protected:
  void try_one_history();
};

// Whatever happens to a host, Redis agrees with two plain lists.
void StoreProperty::try_one_history() {
  redis.command({"FLUSHALL"});
  start_hosts();
  std::deque<std::string> waiting;
  std::deque<std::pair<Token, std::string>> held;
  int64_t sent = 0;
  int64_t done = 0;
  for (int64_t steps = any_number(0, 60); steps > 0; --steps) {
    const int64_t action = any_number(0, 9);
    if (action < 4) {
      enqueue({waiting.emplace_back(cat(sent++))});
    } else if (action < 6) {
      const auto taken = claim(a, any_number(0, 4));
      for (size_t at = 0; at < taken.records.size(); ++at, waiting.pop_front()) {
        RC_ASSERT(data_of(taken.records)[at] == waiting.at(0));
        held.emplace_back(taken.first_token + at, waiting.front());
      }
    } else if (action < 9 && !held.empty()) {
      const auto job = held.begin() + any_number(0, std::ssize(held) - 1);
      const Ack ack{.kind = action == 8 ? Kind::back : Kind::done, .token = job->first};
      acknowledge(a, std::vector(any_number(1, 2), ack));
      if (ack.kind == Kind::back) waiting.push_front(job->second);
      if (ack.kind == Kind::done) ++done;
      held.erase(job);
    } else if (action == 9) {
      let_run_out(a);
      reap_as(b);
      start_hosts();
      for (; !held.empty(); held.pop_back()) waiting.push_front(held.back().second);
    }
  }
  RC_ASSERT(waiting_data("q") == Strings(waiting.begin(), waiting.end()));
  RC_ASSERT(figures().running == std::ssize(held));
  RC_ASSERT(figures().done == done);
}

TEST_F(StoreProperty, LosesRepeatsAndReordersNoJob) {
  EXPECT_TRUE(rc::check([this] { try_one_history(); }));
}

}  // namespace
}  // namespace jobdock::runner
