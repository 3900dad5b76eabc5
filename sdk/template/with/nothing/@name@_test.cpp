#include <gtest/gtest.h>

#include <jobdock/testing.hpp>

TEST(@Name@, GreetsByName) {
  jobdock::TestWorker worker("@Name@", R"({"greeting": "hi"})");

  const jobdock::TestReport report = worker.run(R"({"name": "Ada"})");

  ASSERT_EQ(report.outcome, "done") << report;
  EXPECT_EQ(report.result.at("message"), "hi Ada");
}

TEST(@Name@, DiscardsAJobWithNoName) {
  jobdock::TestWorker worker("@Name@");

  EXPECT_EQ(worker.run("{}").outcome, "discard");
}

TEST(@Name@, RefusesAGreetingThatIsNoText) {
  EXPECT_THROW(jobdock::TestWorker("@Name@", R"({"greeting": 5})"), jobdock::Refused);
}
