#include <gtest/gtest.h>

#include <jobdock/database.hpp>
#include <jobdock/http_testing.hpp>
#include <jobdock/testing.hpp>

struct @Name@Test : testing::Test {
  @Name@Test() {
    database.execute("CREATE TABLE orders (id BIGINT PRIMARY KEY, total DECIMAL(12, 2), note TEXT)");
    database.execute("INSERT INTO orders VALUES (7, 12.50, NULL)");
  }

  // In memory, and shared with the handler for as long as this connection is open.
  const std::string url = "sqlite:file:shop?mode=memory&cache=shared";
  jobdock::sql::Database database{url};
  jobdock::http::TestServer service;
  jobdock::TestWorker worker{"@Name@", nlohmann::json{{"database", url}, {"url", service.url()}}.dump()};
};

TEST_F(@Name@Test, PostsTheOrder) {
  const jobdock::TestReport report = worker.run(R"({"order_id": 7})");

  ASSERT_EQ(report.outcome, "done") << report;
  EXPECT_EQ(service.requests().at(0).body, R"({"id":7,"note":null,"total":"12.50"})");
}

TEST_F(@Name@Test, DiscardsAnOrderThatIsGone) {
  EXPECT_EQ(worker.run(R"({"order_id": 8})").outcome, "discard");
}

TEST_F(@Name@Test, RetriesWhileTheServiceIsDown) {
  service.answer_with(503);

  EXPECT_EQ(worker.run(R"({"order_id": 7})").outcome, "retry");
}

TEST_F(@Name@Test, FailsAtOnceOnDataThatDoesNotFit) {
  const jobdock::TestReport report = worker.run(R"({"order_id": "soon"})");

  EXPECT_EQ(report.outcome, "fail");
  EXPECT_NE(report.error.find("order_id"), std::string::npos) << report;
}
