// sql.hpp in a real host, with a death between the commit and the acknowledgement.
#include <csignal>
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

class ExactlyOnce : public Deployment, public testing::WithParamInterface<Engine> {
 protected:
  ExactlyOnce() : database_(Database::create(GetParam())) {
    database_->query("CREATE TABLE tally (total BIGINT NOT NULL)");
    database_->query("INSERT INTO tally VALUES (0)");
    install_plugin("deposit");
    configure_events(
        {{"events", {{"Ping", {{"listeners", {{"OnPing", {{"job", "Deposit"}}}}}}}}},
         {"jobs", {{"Deposit", {{"backoff", "10ms"}, {"settings", {{"database", database_->url()}}}}}}}});
  }

  std::string total() { return database_->value("SELECT total FROM tally"); }

  void expect_a_second_run_that_adds_nothing() {
    wait_for_queue({{"done", 1}});
    EXPECT_EQ(cli_json({"status", "Ping", "1"}).at("listeners").at("OnPing").at("result"),
              json({{"added", false}}));
    EXPECT_EQ(total(), "1");
  }

 private:
  std::unique_ptr<Database> database_;
};

INSTANTIATE_TEST_SUITE_P(, ExactlyOnce, testing::Values(Engine::mariadb, Engine::sqlite),
                         [](const auto& test) { return name_of(test.param); });

TEST_P(ExactlyOnce, AHostKilledBetweenCommitAndAcknowledgementRepeatsNoEffect) {
  configure({{"lease", "3s"}});
  const Host& doomed = start_host();
  emit("Ping", R"("host")", {"--id", "1"});
  ASSERT_EQ(doomed.process().wait().code, 128 + SIGKILL);
  ASSERT_EQ(total(), "1");
  ASSERT_EQ(queue().at("done"), 0);

  configure({{"lease", nullptr}});
  start_host();
  expect_a_second_run_that_adds_nothing();
}

TEST_P(ExactlyOnce, AWorkerKilledAfterItsCommitRepeatsNoEffectAndAnotherJobHasItsOwn) {
  start_host();
  emit("Ping", R"("worker")", {"--id", "1"});
  expect_a_second_run_that_adds_nothing();

  emit("Ping", R"("worker")", {"--id", "2"});
  wait_for_queue({{"done", 2}});
  EXPECT_EQ(total(), "2");
}

// The text from just after `opening` up to `closing`.
std::string between(const std::string& text, const std::string& opening, const std::string& closing) {
  const size_t start = text.find(opening) + opening.size();
  return text.substr(start, text.find(closing, start) - start);
}

using SqlPage = Deployment;

TEST_F(SqlPage, ItsExampleBuildsWithItsCommandAndRunsOnItsTable) {
  const std::string page = read_file(source_folder() / "docs/guides/sql.md");
  write_file(folder() / "add_points.cpp", between(page, "```cpp\n", "```"));
  create_directory_symlink(source_folder() / "sdk", folder() / "sdk");
  const std::string compile = "g++" + between(page, "    g++", "\n\n");
  ASSERT_TRUE(exits(run({.arguments = {"sh", "-c", compile}, .directory = folder().path()}, 4min), 0));

  const auto database = Database::create(Engine::mariadb);
  database->query(between(page, "```sql\n", ";\n```"));
  database->query("CREATE TABLE users AS SELECT 7 AS id, 0 AS points");
  const json settings = {{"database", database->url()}};
  const json report = cli_json({"plugin", "try", folder() / "add_points.so", "AddPoints", R"({"user_id": 7})",
                                "--settings", settings.dump()});
  EXPECT_EQ(report.at("result"), json({{"added", true}})) << report;
  EXPECT_EQ(database->value("SELECT points FROM users"), "10");
}

}  // namespace
}  // namespace jobdock::test
