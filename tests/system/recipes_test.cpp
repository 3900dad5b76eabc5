// Runs each recipe of docs/guides/recipes.md as it stands there, with the probe as the handler of its jobs.
#include <gmock/gmock.h>

#include "system/with_rules.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

class Recipe : public WithRules {
 protected:
  void follow(const std::string& heading) const {
    const std::string page = read_file(source_folder() / "docs/guides/recipes.md");
    const size_t start = page.find('{', page.find("## " + heading));
    json recipe = json::parse(page.substr(start, page.find("```", start) - start));
    for (const json& event : recipe.at("events")) {
      for (const json& listener : event.value("listeners", json::object()))
        recipe["jobs"][listener.at("job").get<std::string>()].emplace("handler", "Probe");
    }
    write_file(etc() / "events.json", recipe.dump());
  }
};

TEST_F(Recipe, PaymentAndRefundArriveInOrder) {
  follow("An order's payment");
  start_host();

  send("paid", {{"order_id", 1}, {"do", {"retry", "done"}}, {"delay_ms", 1}, {"gate", "erp"}}, "OrderPaid");
  send("refunded", {{"order_id", "1"}}, "OrderRefunded");
  send("other", {{"order_id", 2}}, "OrderRefunded");
  wait_for_status("other", {{"state", "done"}}, "OrderRefunded");
  EXPECT_TRUE(has_fields(status_of("refunded", "OrderRefunded"),
                         {{"waits_for", "key"}, {"key", "1"}, {"position", 0}}));
  probe().open_gate("erp");

  EXPECT_EQ(started(4), (Words{"paid", "other", "paid", "refunded"}));
}

TEST_F(Recipe, OneMerchantDelaysNoOther) {
  follow("One merchant's import");
  start_host();
  start_host();
  enqueue_all("ImportProduct", Words(2000, R"({"merchant_id": 1, "n": "big", "gate": "import"})"),
              {"--queue", "import"});
  probe().wait_for_runs(2);

  send("small", {{"merchant_id", 2}}, "ProductImported");

  EXPECT_EQ(started(3), (Words{"big", "big", "small"}));
  EXPECT_TRUE(has_fields(cli_json({"queue", "keys", "import"}).at(0),
                         {{"key", "1"}, {"waiting", 1998}, {"running", 2}}));
  cli_json({"queue", "clear", "import", "--yes"});
  probe().open_gate("import");
}

TEST_F(Recipe, OneSmsAMinuteForEachPhone) {
  follow("One SMS a minute");
  start_host();

  for (const auto& [id, phone] : {std::pair{"first", "1"}, {"second", "1"}, {"other", "2"}})
    send(id, {{"phone", phone}}, "Notified");

  EXPECT_EQ(started(2), (Words{"first", "other"}));
  wait_for_status("second", {{"waits_for", "key_rate"}}, "Notified");
  configure_events(R"({"queues": {"sms": {"per_key": {"rate": "10/s"}}}})"_json);
  cli_json({"reload"});
  EXPECT_EQ(started(3).back(), "second");
  wait_until("the keys have left nothing",
             [&] { return keys_in_redis("key*").empty() && keys_in_redis("paced*").empty(); });
}

TEST_F(Recipe, AServiceGetsFiveConnectionsAndIsLeftAloneWhileItIsDown) {
  follow("A service that allows");
  start_host();
  start_host();
  const std::string data = R"({"gate": "erp", "until": "up", "do": "postpone", "delay_ms": 1})";
  enqueue_all("PushErp", Words(40, data), {"--queue", "erp"});
  send("last", json::object(), "OrderPaid");
  wait_for_queue({{"running", 5}, {"concurrency", 5}, {"breaker", "closed"}}, "erp");
  wait_for_status("last", {{"waits_for", "concurrency"}}, "OrderPaid");
  EXPECT_EQ(probe().wait_for_runs(5).size(), 5);

  probe().open_gate("erp");

  wait_for_queue({{"running", 0}, {"breaker", "open"}}, "erp");
  EXPECT_THAT(probe().runs().size(), testing::AllOf(testing::Ge(10), testing::Le(14)));
  EXPECT_EQ(status_of("last", "OrderPaid").at("waits_for"), "breaker");
  probe().open_gate("up");
  cli_json({"queue", "resume", "erp"});
  wait_for_queue({{"done", 41}, {"breaker", "closed"}}, "erp");
}

TEST_F(Recipe, AnOrderIsClosedUnlessItIsPaid) {
  follow("Close an order");
  start_host();
  send("1", {{"order_id", 1}}, "OrderPlaced");
  send("2", {{"order_id", 2}}, "OrderPlaced");

  push_to_inbox(R"({"event": "OrderPaid", "data": {"order_id": "1"}})");

  wait_for_status("1", {{"state", "discarded"}, {"error", "it was cancelled by OrderPaid"}}, "OrderPlaced");
  EXPECT_TRUE(has_fields(queue("orders"), {{"delayed", 1}, {"discarded", 1}}));
  send("3", {{"order_id", 1}}, "OrderPlaced", {"--at", "2020-01-01T00:00:00Z"});
  EXPECT_EQ(started(1), Words{"3"});
}

TEST_F(Recipe, AProductIsReindexedOnce) {
  follow("Reindex a product");
  const Host& host = start_host();
  for (const char* id : {"1", "2"}) send(id, {{"product_id", 7}}, "ProductChanged");
  EXPECT_EQ(status_of("1", "ProductChanged").at("state"), "discarded");
  EXPECT_TRUE(
      has_fields(status_of("2", "ProductChanged"), {{"state", "delayed"}, {"waits_for", "debounce"}}));
  configure_events(
      R"({"events": {"ProductChanged": {"listeners": {"Index": {"debounce": {"wait": "1ms"}}}}}})"_json);
  host.post("/v1/reload");

  send("3", {{"product_id", 7}}, "ProductChanged");

  wait_for_queue({{"done", 1}, {"discarded", 2}, {"delayed", 0}}, "search");
  EXPECT_EQ(started(1), Words{"3"});
}

TEST_F(Recipe, CodesGoBeforeNewslettersWhichStillGetOneStartInTwenty) {
  follow("Login codes");
  const auto send_many = [&](const std::string& event, const std::string& data, int count) {
    std::string lines;
    for (; count > 0; --count) lines += data + "\n";
    ASSERT_TRUE(exits(cli({"emit", event, "-"}, lines), 0));
  };
  send_many("NewsPublished", R"({"n": "-", "subscribed": false})", 1);
  send_many("NewsPublished", R"({"n": "l"})", 5);
  enqueue_all("SendMail", Words(5, R"({"n": "n"})"), {"--queue", "mail"});
  send_many("CodeRequested", R"({"n": "h"})", 40);

  start_host();

  std::string order;
  for (const std::string& level : started(50)) order += level;
  // A host that hands claimed jobs back moves the others' starts forward.
  for (size_t first = 0; first <= 20; ++first) {
    const std::string twenty = order.substr(first, 20);
    EXPECT_TRUE(mentions(twenty, {"n", "l"})) << order;
    EXPECT_GE(std::ranges::count(twenty, 'h'), 14) << order;
  }
}

TEST_F(Recipe, TwoJobsShareAHandlerAndNothingElse) {
  follow("Two webhooks");
  install_plugin("webhook");
  const LoopbackServer shop([](const HttpRequest& request) {
    return HttpReply{.status = request.target == "/points" ? 500 : 200};
  });
  const Host& host =
      start_host({}, {{"SHOP", shop.url()}, {"WEBHOOK_SECRET", "whsec_" + std::string(32, 'a')}});

  send("1", json::object(), "OrderPaid");

  EXPECT_TRUE(has_fields(wait_for_failed(1).at(0), {{"job", "Points"}, {"attempts", 1}}));
  wait_for_queue({{"done", 1}}, "php");
  EXPECT_TRUE(mentions(host.get("/metrics").body, {R"(="Receipt")", R"(="Points")"}));
  EXPECT_TRUE(exits(cli({"enqueue", "Webhook", "{}", "--queue", "php"}), 0, {"until a host provides it"}));
}

}  // namespace
}  // namespace jobdock::test
