#include <gtest/gtest.h>

#include <jobdock/database.hpp>
#include <jobdock/testing.hpp>

struct @Name@Test : testing::Test {
  @Name@Test() {
    database.execute("CREATE TABLE orders (id BIGINT PRIMARY KEY, total DECIMAL(12, 2), note TEXT)");
    database.execute("INSERT INTO orders VALUES (7, 12.50, NULL)");
  }

  // In memory, and shared with the handler for as long as this connection is open.
  const std::string url = "sqlite:file:shop?mode=memory&cache=shared";
  jobdock::sql::Database database{url};
  jobdock::TestWorker worker{"@Name@", nlohmann::json{{"database", url}}.dump()};
};

TEST_F(@Name@Test, ReadsTheOrder) {
  const jobdock::TestReport report = worker.run(R"({"order_id": 7})");

  EXPECT_EQ(report.result.dump(), R"({"note":null,"total":"12.50"})") << report;
}

TEST_F(@Name@Test, DiscardsAnOrderThatIsGone) {
  EXPECT_EQ(worker.run(R"({"order_id": 8})").outcome, "discard");
}

TEST_F(@Name@Test, FailsAtOnceOnDataThatDoesNotFit) {
  const jobdock::TestReport report = worker.run(R"({"order_id": "soon"})");

  EXPECT_EQ(report.outcome, "fail");
  EXPECT_NE(report.error.find("order_id"), std::string::npos) << report;
}
