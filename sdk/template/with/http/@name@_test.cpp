#include <gtest/gtest.h>

#include <jobdock/http_testing.hpp>
#include <jobdock/testing.hpp>

struct @Name@Test : testing::Test {
  jobdock::http::TestServer service;
  jobdock::TestWorker worker{"@Name@", nlohmann::json{{"url", service.url()}}.dump()};
};

TEST_F(@Name@Test, PostsTheOrder) {
  const jobdock::TestReport report = worker.run(R"({"order_id": 7})");

  ASSERT_EQ(report.outcome, "done") << report;
  EXPECT_EQ(service.requests().at(0).body, R"({"order_id":7})");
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
