// Chat robots take few messages and short ones, and each has its own way to answer.
#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

// Answers as DingTalk and WeCom do, and notes when each message came.
class Robot {
 public:
  struct Message {
    int64_t time_ms;
    std::string text;
    bool taken;
  };

  // It refuses a text that has this in it.
  explicit Robot(const std::string& forbidden = "nothing") {
    server_.answer_with([this, forbidden](const HttpRequest& request) {
      const std::string text = json::parse(request.body).at("text").at("content");
      const bool taken = text.find(forbidden) == std::string::npos;
      const std::scoped_lock lock(mutex_);
      messages_.push_back({steady_ms(), text, taken});
      return HttpReply{200, taken ? R"({"errcode":0,"errmsg":"ok"})" : R"({"errcode":430102,"errmsg":"no"})"};
    });
  }

  std::string url() const { return server_.url(); }

  std::vector<Message> messages() const {
    const std::scoped_lock lock(mutex_);
    return messages_;
  }

  // How many notices it has taken that have `words` in them.
  size_t heard(const std::string& words) const {
    size_t count = 0;
    for (const Message& message : messages()) {
      for (size_t at = 0; message.taken && (at = message.text.find(words, at)) != std::string::npos; ++at)
        ++count;
    }
    return count;
  }

  // The limit of 20 a minute is one in three seconds.
  void expect_paced() const {
    const std::vector<Message> all = messages();
    for (size_t at = 1; at < all.size(); ++at) ASSERT_GE(all[at].time_ms - all[at - 1].time_ms, 3000) << at;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<Message> messages_;
  StandInServer server_;
};

class AlertPace : public Deployment {
 protected:
  void set_channel(const std::string& format, const std::string& url,
                   const std::string& name = "chat") const {
    configure_events({{"alerts", {{"channels", {{name, {{"format", format}, {"url", url}}}}}}}});
  }

  // Each of the rules "R1", "R2" and so on will fire for each of the queues "q1", "q2" and so on.
  void breach(size_t rules, size_t queues, const json& notify = "chat") const {
    json events;
    for (const std::string& number : numbers(rules))
      events["alerts"]["rules"]["R" + number] = {{"depth", 1}, {"notify", notify}};
    for (const std::string& number : numbers(queues)) events["queues"]["q" + number] = json::object();
    configure_events(events);
    for (const std::string& number : numbers(queues)) enqueue("Tally", "1", {"--queue", "q" + number});
  }

  const Host& start_judging() { return start_host({"--queues", "work"}); }

  Exit test_channel(const std::string& format, const HttpReply& reply) {
    set_channel(format, webhook_.url());
    webhook_.answer_in_turn({reply});
    return cli({"alert", "test", "chat"});
  }

  StandInServer webhook_;
};

TEST_F(AlertPace, NoticesThatComeTogetherShareAMessage) {
  const Robot robot;
  set_channel("dingtalk", robot.url());
  breach(3, 8);

  const Host& host = start_judging();

  host.wait_for("alert sent", 24);
  ASSERT_EQ(robot.messages().size(), 1);
  EXPECT_TRUE(robot.messages()[0].text.starts_with("jobdock: 24 notices"));
  for (const std::string& rule : numbers(3)) {
    for (const std::string& queue : numbers(8))
      EXPECT_EQ(robot.heard("FIRING: R" + rule + ": queue \"q" + queue), 1);
  }
}

TEST_F(AlertPace, ThoseThatDoNotFitFollowAtTheRobotsPaceThoughTheKeeperChanges) {
  const Robot robot;
  set_channel("wecom", robot.url());
  breach(10, 4);
  const Host& first = start_judging();
  start_judging();
  first.wait_for("alert sent");

  first.stop();

  wait_until("all are told", [&] { return robot.heard("FIRING") >= 40; });
  EXPECT_EQ(robot.heard("FIRING"), 40);
  ASSERT_EQ(robot.messages().size(), 2);
  for (const Robot::Message& message : robot.messages()) EXPECT_LE(message.text.size(), 2048);
  robot.expect_paced();
}

TEST_F(AlertPace, TwoChannelsOfOneRobotShareItsPace) {
  const Robot robot;
  set_channel("dingtalk", robot.url());
  set_channel("dingtalk", robot.url(), "night");
  breach(1, 1, json::array({"chat", "night"}));

  start_judging().wait_for("alert sent", 2);

  robot.expect_paced();
}

TEST_F(AlertPace, ANoticeThatIsRefusedHoldsUpNoneThatSharedItsMessage) {
  const Robot robot("q1");
  set_channel("dingtalk", robot.url());
  breach(1, 2);

  start_judging().wait_for("alert sent");

  EXPECT_EQ(robot.heard("q2"), 1);
  robot.expect_paced();
}

TEST_F(AlertPace, HundredsOfNoticesOutlastAChannelsOutage) {
  set_channel("json", webhook_.url());
  webhook_.answer_in_turn({{503}, {200}});
  breach(60, 5);

  const Host& host = start_judging();

  wait_until("each is sent or dropped",
             [&] { return host.logged("alert sent").size() + host.logged("alert dropped").size() == 300; });
  EXPECT_EQ(host.logged("alert dropped").size(), 0);
}

TEST_F(AlertPace, ARobotThatGotTooMuchIsLeftAloneWhileItsBlockLasts) {
  set_channel("dingtalk", webhook_.url() + "/ding", "ding");
  set_channel("wecom", webhook_.url() + "/wecom", "wecom");
  webhook_.answer_with([](const HttpRequest& request) {
    return HttpReply{200, json{{"errcode", request.target == "/ding" ? 410100 : 45009}}.dump()};
  });
  breach(1, 1, json::array({"ding", "wecom"}));

  json waits;
  for (const json& line : start_judging().wait_for("alert not sent yet", 2)) {
    waits[line.at("channel").get<std::string>()] = line.value("next_try_in", "");
  }

  EXPECT_EQ(waits, R"({"ding": "10m", "wecom": "1m"})"_json);
}

TEST_F(AlertPace, ASlackWorkflowIsToldOnce) {
  set_channel("slack", webhook_.url());
  webhook_.answer_in_turn({{200, R"({"ok":true})"}});
  breach(1, 1);

  const Host& host = start_judging();

  wait_until("it has tried",
             [&] { return host.logged("alert sent").size() + host.logged("alert not sent yet").size() > 0; });
  EXPECT_EQ(host.logged("alert sent").size(), 1);
  EXPECT_EQ(webhook_.requests().size(), 1);
}

TEST_F(AlertPace, EachServicesAnswersAreReadAsItMeansThem) {
  const std::vector<std::pair<std::string, std::string>> successes{
      {"slack", "ok"},
      {"slack", R"({"ok":true})"},
      {"slack", ""},
      {"dingtalk", R"({"errcode":"0","errmsg":"ok"})"},
      {"feishu", R"({"StatusCode":0,"StatusMessage":"success","code":0,"data":{},"msg":"success"})"}};
  for (const auto& [format, body] : successes)
    EXPECT_TRUE(exits(test_channel(format, {200, body}), 0)) << body;

  EXPECT_TRUE(exits(test_channel("slack", {200, R"({"ok":false,"error":"invalid_workflow_input"})"}), 1,
                    {"invalid_workflow_input"}));
  EXPECT_TRUE(exits(test_channel("slack", {200, "<html>"}), 1, {"<html>"}));
  EXPECT_TRUE(exits(test_channel("slack", {500, ""}), 1, {"500"}));
  EXPECT_TRUE(exits(test_channel("slack", {429, R"({"ok":true})"}), 1, {"429"}));
  EXPECT_TRUE(exits(test_channel("dingtalk", {200, R"({"errcode":"300005","errmsg":"token is not exist"})"}),
                    1, {"300005", "token"}));
  EXPECT_TRUE(exits(test_channel("dingtalk", {502, R"({"errcode":0})"}), 1, {"502"}));
  EXPECT_TRUE(exits(test_channel("wecom", {200, ""}), 1, {"format"}));
  EXPECT_TRUE(exits(test_channel("feishu", {400, R"({"code":9499,"msg":"Bad Request","data":{}})"}), 1,
                    {"9499", "Bad Request"}));
}

}  // namespace
}  // namespace jobdock::test
