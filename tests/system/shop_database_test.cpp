// UpdateStat and CreateOrder, and how the shop's plugins treat their database.
#include "shop_fixture.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Rows = Database::Rows;

constexpr const char* order_2 = R"({"order_id": 2, "user_id": 7,
    "items": [{"product_id": 2, "quantity": 3}, {"product_id": "1", "quantity": 1}]})";

// The orders from `first` up to, but without, `end`.
std::vector<std::string> carts(int first, int end) {
  std::vector<std::string> orders;
  json cart = R"({"user_id": 7, "items": [{"product_id": 1, "quantity": 1}]})"_json;
  for (int order_id = first; order_id < end; ++order_id) {
    cart["order_id"] = order_id;
    orders.push_back(cart.dump());
  }
  return orders;
}

class ShopDatabase : public Shop, public testing::WithParamInterface<Engine> {
 protected:
  ShopDatabase() : Shop(GetParam()) {
    deploy("UpdateStat");
    deploy("CreateOrder");
  }

  // They wait for the host, so that its batches are full.
  void enqueue_batches(const std::vector<std::string>& orders) {
    configure_job("CreateOrder", {{"batch", {{"size", 50}, {"wait", "5s"}}}});
    configure_events({{"queues", {{"work", {{"workers", 1}}}}}});
    enqueue_all("CreateOrder", orders);
  }

  Rows totals() { return sql("SELECT day, orders, revenue_cents FROM shop_daily_stats ORDER BY day"); }
  Rows items_of_order_2() {
    return sql(
        "SELECT product_id, name, price_cents, quantity FROM shop_order_items WHERE order_id = 2 ORDER BY "
        "line");
  }
};

INSTANTIATE_TEST_SUITE_P(, ShopDatabase, testing::Values(Engine::mariadb, Engine::sqlite),
                         [](const auto& test) { return name_of(test.param); });

TEST_P(ShopDatabase, UpdateStatCountsEachOrderOnceOnTheDayItWasPaid) {
  add_order(2, 5'000'000'000, "2025-03-01 00:00:00");
  add_order(3, 100, "2025-03-02 00:00:00");
  std::vector<std::string> jobs;
  for (int order_id = 1; order_id <= 3; ++order_id)
    jobs.insert(jobs.end(), 20, json{{"order_id", order_id}}.dump());
  enqueue_all("UpdateStat", jobs);
  start_host();

  wait_for_queue({{"done", 60}});
  EXPECT_EQ(totals(), (Rows{{"2025-03-01", "2", "5000003730"}, {"2025-03-02", "1", "100"}}));
}

TEST_P(ShopDatabase, UpdateStatRecordsTheTraceId) {
  start_host();
  enqueue("UpdateStat", R"({"order_id": "1"})", {"--trace-id", "it's-%s-?"});

  wait_for_queue({{"done", 1}});
  EXPECT_EQ(sql("SELECT orders, trace_id FROM shop_daily_stats"), (Rows{{"1", "it's-%s-?"}}));
}

TEST_P(ShopDatabase, UpdateStatThatBreaksHalfWayLeavesTheOrderUncounted) {
  sql("ALTER TABLE shop_daily_stats RENAME TO elsewhere");
  start_host();
  enqueue("UpdateStat", R"({"order_id": 1})");
  EXPECT_THAT(failure(), HasSubstr("shop_daily_stats"));
  EXPECT_THAT(sql("SELECT digest FROM jobdock_effects"), IsEmpty());

  sql("ALTER TABLE elsewhere RENAME TO shop_daily_stats");
  cli_json({"failed", "retry", "--all"});
  wait_for_queue({{"done", 1}});
  EXPECT_EQ(totals(), (Rows{{"2025-03-01", "1", "3730"}}));
}

TEST_P(ShopDatabase, JobsWaitUnchargedForTheSchemaAndNameItsFile) {
  sql("ALTER TABLE shop_orders RENAME TO elsewhere");
  const Host& host = start_host();
  enqueue("UpdateStat", R"({"order_id": 1})");
  enqueue("CreateOrder", order_2);
  for (const json& line : host.wait_for("job postponed", 2)) {
    EXPECT_THAT(line.at("error"), HasSubstr("plugins/shop/schema.sql"));
  }

  sql("ALTER TABLE elsewhere RENAME TO shop_orders");
  wait_for_queue({{"done", 2}});
}

TEST_P(ShopDatabase, UpdateStatDiscardsAnOrderThatIsGone) {
  const Host& host = start_host();
  enqueue("UpdateStat", R"({"order_id": 404})");

  EXPECT_EQ(host.wait_for("job discarded").at(0).at("error"), "order 404 is gone");
  EXPECT_THAT(totals(), IsEmpty());
}

TEST_P(ShopDatabase, AnUnpaidOrderIsRetriedUntilItIsPaid) {
  sql("UPDATE shop_orders SET paid_at = NULL");
  configure_job("UpdateStat", {{"tries", 500}, {"backoff", "100ms"}});
  const Host& host = start_host();
  enqueue("UpdateStat", R"({"order_id": 1})");
  EXPECT_EQ(host.wait_for("job retried").at(0).at("error"), "order 1 is not paid");

  sql("UPDATE shop_orders SET paid_at = '2025-04-05 06:07:08'");
  wait_for_queue({{"done", 1}});
  EXPECT_EQ(totals(), (Rows{{"2025-04-05", "1", "3730"}}));
}

TEST_P(ShopDatabase, DataWithoutAnOrderIdFailsAtOnce) {
  const std::vector<std::string> bad{"{}",
                                     "[1]",
                                     "1",
                                     "null",
                                     R"({"order_id": 1.5})",
                                     R"({"order_id": -1})",
                                     R"({"order_id": "1 OR 1"})",
                                     R"({"order_id": 18446744073709551617})"};
  configure_job("UpdateStat", {{"tries", 3}});
  start_host();
  enqueue_all("UpdateStat", bad);

  for (const json& row : wait_for_failed(bad.size())) {
    const char* cause = row.at("data").is_object() ? R"("order_id")" : "the data must be an object";
    EXPECT_TRUE(mentions(row.at("error"), {cause})) << row;
    EXPECT_EQ(row.at("attempts"), 1) << row;
  }
}

TEST_P(ShopDatabase, CreateOrderInsertsTheOrderAndItsItemsOnce) {
  enqueue_all("CreateOrder", std::vector(20, json::parse(order_2).dump()), {"--trace-id", "checkout-1"});
  start_host();

  wait_for_queue({{"done", 20}});
  EXPECT_EQ(
      sql("SELECT user_id, total_cents, paid_at, notify_status, trace_id FROM shop_orders WHERE id = 2"),
      (Rows{{"7", "4370", "NULL", "pending", "checkout-1"}}));
  EXPECT_EQ(items_of_order_2(), (Rows{{"2", "龙井茶 \"🍵\"", "640", "3"}, {"1", "Teapot", "2450", "1"}}));
}

TEST_P(ShopDatabase, CreateOrderSkipsAnOrderThatExists) {
  add_order(2, 999, "2025-03-01 12:00:00");
  start_host();
  enqueue("CreateOrder", order_2);

  wait_for_queue({{"done", 1}});
  EXPECT_EQ(database().value("SELECT total_cents FROM shop_orders WHERE id = 2"), "999");
  EXPECT_THAT(items_of_order_2(), IsEmpty());
}

TEST_P(ShopDatabase, CreateOrderLeavesNothingIfItsLastItemFails) {
  sql("DELETE FROM shop_products WHERE id = 1");
  start_host();
  enqueue("CreateOrder", order_2);
  EXPECT_EQ(failure(), "product 1 does not exist");
  EXPECT_THAT(sql("SELECT id FROM shop_orders WHERE id = 2"), IsEmpty());
  EXPECT_THAT(items_of_order_2(), IsEmpty());

  sql("INSERT INTO shop_products VALUES (1, 'Teapot', 2450)");
  cli_json({"failed", "retry", "--all"});
  wait_for_queue({{"done", 1}});
  EXPECT_EQ(items_of_order_2().size(), 2);
}

TEST_P(ShopDatabase, CreateOrderFailsAnImpossibleOrderAtOnce) {
  configure_job("CreateOrder", {{"tries", 3}});
  start_host();
  enqueue_all(
      "CreateOrder",
      {R"({"order_id": 2, "user_id": 8, "items": [{"product_id": 1, "quantity": 1}]})",
       R"({"order_id": 3, "user_id": 7, "items": []})",
       R"({"order_id": 4, "user_id": 7, "items": [{"product_id": 1, "quantity": 0}]})",
       R"({"order_id": 5, "user_id": 7, "items": [{"product_id": 1, "quantity": 9000000000000000000}]})"});

  std::vector<std::string> errors;
  for (const json& row : wait_for_failed(4)) {
    errors.push_back(row.at("error"));
    EXPECT_EQ(row.at("attempts"), 1) << row;
  }
  EXPECT_THAT(errors, testing::UnorderedElementsAre("user 8 does not exist", HasSubstr("\"items\""),
                                                    HasSubstr("\"quantity\""), HasSubstr("too large")));
  EXPECT_EQ(sql("SELECT id FROM shop_orders"), (Rows{{"1"}}));
}

TEST_P(ShopDatabase, CreateOrderInsertsFiftyOrdersATransaction) {
  configure({{"log", {{"level", "debug"}}}});
  enqueue_batches(carts(100, 200));
  const Host& host = start_host();

  wait_for_queue({{"done", 100}});
  host.wait_for("one transaction took 50 orders", 2);
  EXPECT_EQ(database().value(
                "SELECT COUNT(*) FROM shop_orders JOIN shop_order_items ON order_id = id WHERE id >= 100"),
            "100");
}

TEST_P(ShopDatabase, ADirtyOrderInABatchCostsOnlyItself) {
  sql(GetParam() == Engine::mariadb
          ? "ALTER TABLE shop_order_items ADD CONSTRAINT too_many CHECK (quantity < 99)"
          : "CREATE TRIGGER refuse BEFORE INSERT ON shop_order_items WHEN NEW.quantity >= 99"
            " BEGIN SELECT RAISE(ABORT, 'too_many'); END");
  std::vector<std::string> batch = carts(100, 150);
  batch[3] = "[]";
  batch[17] = R"({"order_id": 117, "user_id": 8, "items": [{"product_id": 1, "quantity": 1}]})";
  batch[31] = R"({"order_id": 131, "user_id": 7, "items": [{"product_id": 1, "quantity": 99}]})";
  enqueue_batches(batch);
  start_host();

  // Each job has one attempt, so any that was charged for another's fault would fail too.
  wait_for_queue({{"done", 47}, {"failed", 3}});
  std::vector<std::string> errors;
  for (const json& row : wait_for_failed(3)) errors.push_back(row.at("error"));
  EXPECT_THAT(errors, testing::UnorderedElementsAre(HasSubstr("order_id"), "user 8 does not exist",
                                                    HasSubstr("too_many")));
  EXPECT_EQ(database().value("SELECT COUNT(*) FROM shop_orders WHERE id >= 100"), "47");
  EXPECT_EQ(database().value("SELECT COUNT(*) FROM shop_order_items WHERE order_id >= 100"), "47");
}

TEST_P(ShopDatabase, CreateOrderTakesAnOrderTwiceInOneBatchAndOneOfManyItems) {
  const json line = {{"product_id", 2}, {"quantity", 1}};
  const json large = {{"order_id", 2}, {"user_id", 7}, {"items", std::vector(12'000, line)}};
  std::vector<std::string> batch = carts(100, 148);
  batch.insert(batch.end(), {batch.front(), large.dump()});
  enqueue_batches(batch);
  start_host();

  wait_for_queue({{"done", 50}});
  EXPECT_EQ(database().value("SELECT COUNT(*) FROM shop_order_items WHERE order_id >= 100"), "48");
  EXPECT_EQ(items_of_order_2().size(), 12'000);
}

class ShopOnMariaDb : public Shop {
 protected:
  ShopOnMariaDb() : Shop(Engine::mariadb) {
    deploy("UpdateStat");
    configure_events({{"queues", {{"work", {{"workers", 1}}}}}});
  }
};

TEST_F(ShopOnMariaDb, AConnectionThatClosedWhileIdleCostsNoAttempt) {
  add_order(2, 100, "2025-03-01 12:00:00");
  start_host();
  enqueue("UpdateStat", R"({"order_id": 1})");
  wait_for_queue({{"done", 1}});

  database().take_down();
  database().bring_back();
  enqueue("UpdateStat", R"({"order_id": 2})");
  wait_for_queue({{"done", 2}});
  EXPECT_EQ(database().value("SELECT revenue_cents FROM shop_daily_stats"), "3830");
}

TEST_F(ShopOnMariaDb, JobsWaitUnchargedWhileTheDatabaseIsDown) {
  database().take_down();
  EXPECT_EQ(cli({"check"}).code, 0);
  const Host& host = start_host();
  enqueue("UpdateStat", R"({"order_id": 1})");
  EXPECT_THAT(host.wait_for("job postponed").at(0).at("error"), HasSubstr("cannot open the database"));

  database().bring_back();
  wait_for_queue({{"done", 1}});
  EXPECT_THAT(host.log(), Not(HasSubstr("s3cret")));
}

TEST_F(ShopOnMariaDb, AWrongPasswordIsReportedButNotShown) {
  std::string url = database().url();
  deploy("UpdateStat", {{"database", url.insert(url.find("s3cret"), "wrong-")}});
  const Host& host = start_host();
  enqueue("UpdateStat", R"({"order_id": 1})");

  EXPECT_THAT(host.wait_for("job postponed").at(0).at("error"), HasSubstr("Access denied"));
  EXPECT_THAT(host.log(), Not(HasSubstr("s3cret")));
}

}  // namespace
}  // namespace jobdock::test
