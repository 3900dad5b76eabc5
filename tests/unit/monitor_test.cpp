#include <algorithm>

#include "model/counters.hpp"
#include "monitor/codec.hpp"
#include "monitor/incidents.hpp"
#include "property.hpp"

namespace jobdock::runner {
namespace {

using namespace std::chrono_literals;

RC_GTEST_PROP(IncidentsProperty, NoticesFollowTheReadingsWhicheverHostJudges, ()) {
  const AlertRule rule{.hold = any_number(0, 3) * 1s,
                       .recover_after = any_number(0, 3) * 1s,
                       .remind = any_number(0, 5) * 1s,
                       .notify = {"chat"}};
  const std::string subject = any_name();
  Incidents incidents;
  bool breached = false;
  bool firing = false;
  Millis changed = 1s;
  Millis told{0};

  for (Millis now = 1s; now < 1min; now += 1s) {
    if (any_number(0, 2) == 0) {
      breached = !breached;
      changed = now;
    }
    if (any_number(0, 3) == 0) {
      incidents = Incidents(decode_alert_state(encode_alert_state({incidents.all()})).incidents);
    }
    const auto read = [&](const std::string&, const AlertRule&) {
      return std::vector{Reading{.subject = subject, .breached = breached}};
    };
    std::string said;
    for (const Notice& notice : incidents.judge({{"Rule", rule}}, read, now.count()).notices)
      said += notice.state;

    std::string expected;
    if (breached && !firing && now - changed >= rule.hold) expected = "firing";
    if (breached && firing && rule.remind > 0s && now - told >= rule.remind) expected = "reminder";
    if (!breached && firing && now - changed >= rule.recover_after) expected = "recovered";
    RC_ASSERT(said == expected);
    if (said.empty()) continue;
    firing = said != "recovered";
    told = now;
  }
}

TEST(Incidents, AChannelOfTheNightHearsWhenThatBeginsAndOfTheEndByDay) {
  const ByName<AlertRule> rules{
      {"Rule",
       {.recover_after = 0s, .remind = 0s, .notify = {"chat"}, .night = {{22h, 8h, Zone(), {"phone"}}}}}};
  Incidents incidents;
  const auto said_at = [&](Millis time, const Readings& readings) {
    std::string said;
    const auto read = [&](const std::string&, const AlertRule&) { return readings; };
    for (const Notice& notice : incidents.judge(rules, read, time.count()).notices) {
      said += notice.channel + " " + notice.state + ";";
    }
    return said;
  };
  const std::vector breach{Reading{.breached = true}};

  EXPECT_EQ(said_at(22h - 1ms, breach), "chat firing;");
  EXPECT_EQ(said_at(22h, breach), "phone firing;");
  EXPECT_EQ(said_at(31h, std::nullopt), "") << "when nobody can tell";
  EXPECT_EQ(said_at(33h, std::vector<Reading>()), "chat recovered;phone recovered;");
  EXPECT_EQ(said_at(56h, breach), "chat firing;");
}

Readings always_breached(const std::string& /*name*/, const AlertRule& /*rule*/) {
  return std::vector{Reading{.breached = true}};
}

TEST(Incidents, AChannelThatIsOffHearsOnceItIsOn) {
  const ByName<AlertRule> rules{{"Rule", {.notify = {"chat"}}}};
  Incidents incidents;

  EXPECT_TRUE(incidents.judge(rules, always_breached, 1000, {{"chat", {}}}).notices.empty());

  const auto notices = incidents.judge(rules, always_breached, 2000, {{"chat", {.url = "http://a"}}}).notices;
  ASSERT_EQ(notices.size(), 1);
  EXPECT_EQ(notices[0].state, "firing");
}

TEST(Incidents, TimeWithoutReadingsDoesNotCountAsABreach) {
  const ByName<AlertRule> rules{{"Rule", {.hold = 10s}}};
  Incidents incidents;
  incidents.judge(rules, always_breached, 1000);

  incidents.forget_those_not_firing();

  EXPECT_TRUE(incidents.judge(rules, always_breached, 60'000).fired.empty());
  EXPECT_EQ(incidents.judge(rules, always_breached, 70'000).fired.size(), 1);
  incidents.forget_those_not_firing();
  EXPECT_EQ(incidents.all().size(), 1);
}

TEST(Incidents, AStoredHandoverKeepsItsMeaning) {
  const AlertState handover =
      decode_alert_state(R"({"later": 1, "incidents": [{"id": "i", "rule": "R", "kind": "depth",
    "subject": "q", "since_ms": 5, "firing": true, "told_ms": 6, "told": ["chat"]}],
    "unsent": [{"id": "n", "channel": "chat", "state": "firing", "incident": {"id": "i"}}]})");

  const Incident& incident = handover.incidents.at(0);
  EXPECT_TRUE(incident.firing && incident.subject == "q" && incident.told_ms == 6 &&
              incident.told.contains("chat"));
  EXPECT_EQ(handover.unsent.at(0).incident.id, "i");
  EXPECT_TRUE(decode_alert_state("[not json").incidents.empty());
}

TEST(Counters, ABucketIncludesItsBound) {
  AttemptCounter counter;
  for (const Nanos time : std::vector<Nanos>{0ms, 1ms, 1ms + 1ns, 1h, 1h + 1us}) {
    counter.count(Attempts::done, time, 0ms);
  }

  Attempts total;
  counter.add_to(total);

  EXPECT_EQ(total.waits.buckets, (std::array<int64_t, 16>{2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1}));
  EXPECT_NEAR(total.waits.sum_seconds, 7200.002, 1e-5);
}

TEST(Counters, RatesAreThoseOfTheLastTenSeconds) {
  Counters counters;
  AttemptCounter& counter = counters.of({"queue", "Job"});
  ActivityMeter meter;
  Instant now = Clock::now();
  const auto run_for = [&](int seconds, int attempts_a_second) {
    std::vector<JobActivity> jobs;
    for (; seconds > 0; --seconds) {
      for (int count = 0; count < attempts_a_second; ++count) counter.count(Attempts::retried, 3ms, 1ms);
      jobs = meter.measure(counters, now += 1s);
    }
    return jobs;
  };

  run_for(20, 100);
  const Activity activity = run_for(5, 20).at(0).activity;

  EXPECT_NEAR(activity.attempts, 60, 1e-6);
  EXPECT_NEAR(activity.mean_wait_ms(), 3, 1e-6);
  EXPECT_EQ(activity.failure_rate(), 1);
  EXPECT_TRUE(run_for(10, 0).empty());
}

}  // namespace
}  // namespace jobdock::runner
