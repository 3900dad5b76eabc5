// The routes that look into queues and failed rows without changing them.
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

json column(const json& rows, const char* field) {
  json values = json::array();
  for (const json& row : rows) values.push_back(row.at(field));
  return values;
}

std::string failing(const std::string& reason) {
  return json{{"do", "fail"}, {"reason", reason}}.dump();
}

using QueueJobs = Deployment;

TEST_F(QueueJobs, ArePagedInOrderForEachState) {
  configure_events(R"({"queues": {"work": {"workers": 1}}})"_json);
  const Host& host = start_host();
  enqueue("Unprovided", "0");
  run_one("Probe", R"({"gate": "end"})");
  cli_json({"queue", "pause", "work"});
  enqueue_all("Probe", numbers(5));
  enqueue("Probe", "8", {"--delay", "2h"});
  enqueue("Probe", "7", {"--delay", "1h"});
  wait_for_queue({{"waiting", 6}, {"running", 1}});
  const auto page = [&](const std::string& query) {
    return host.get("/v1/queues/work/jobs?" + query).json();
  };

  EXPECT_EQ(page("limit=2").at("total"), 6);
  EXPECT_EQ(column(page("limit=2").at("jobs"), "parked"), json({true, false}));
  EXPECT_EQ(column(page("limit=2").at("jobs"), "data"), json({0, 1}));
  EXPECT_EQ(column(page("offset=2&limit=3").at("jobs"), "data"), json({2, 3, 4}));
  EXPECT_EQ(page("offset=9223372036854775807").at("jobs"), json::array());
  EXPECT_EQ(column(page("state=delayed").at("jobs"), "data"), json({7, 8}));
  EXPECT_EQ(column(page("state=running").at("jobs"), "host"), column(cli_json({"host", "list"}), "name"));
  probe().open_gate("end");
}

TEST_F(QueueJobs, AnExcerptEndsBetweenCharactersAndBadParametersAreNamed) {
  const Host& host = start_host();
  enqueue("Probe", R"([1.10,"订单"])", {"--delay", "1h"});
  const std::string path = "/v1/queues/work/jobs?";

  EXPECT_TRUE(has_fields(host.get(path + "state=delayed&excerpt=12").json().at("jobs").at(0),
                         {{"data", R"([1.10,"订)"}, {"data_bytes", 15}}));
  EXPECT_TRUE(is_problem(host.get(path + "state=delayd"), 422, {"delayed"}));
  EXPECT_TRUE(is_problem(host.get(path + "limit=101"), 422, {"limit", "100"}));
  EXPECT_TRUE(is_problem(host.get(path + "offset=-1"), 422, {"offset"}));
  EXPECT_TRUE(is_problem(host.get(path + "excerpt=-1"), 422, {"excerpt"}));
  EXPECT_TRUE(is_problem(host.get("/v1/failed?excerpt=-1"), 422, {"excerpt"}));
  EXPECT_TRUE(is_problem(host.get("/v1/queues/wrok/jobs"), 422, {"work"}));
}

class FailedCauses : public Deployment, public testing::WithParamInterface<Engine> {};

INSTANTIATE_TEST_SUITE_P(On, FailedCauses, testing::Values(Engine::mariadb, Engine::sqlite),
                         [](const auto& engine) { return name_of(engine.param); });

TEST_P(FailedCauses, GroupRowsAndSelectThem) {
  use_database(GetParam());
  const Host& host = start_host();
  enqueue_all("Probe", {failing("order 1: HTTP 503"), failing("order 22: HTTP 503"),
                        failing("order 333: HTTP 503"), failing("order 4: HTTP 422")});
  wait_for_failed(4);
  const auto causes = [&](const std::string& query) { return host.get("/v1/failed/causes?" + query).json(); };

  const json all = causes("");
  EXPECT_EQ(column(all.at("causes"), "error"), json({"order #: HTTP 503", "order 4: HTTP 422"}));
  EXPECT_EQ(column(all.at("causes"), "rows"), json({3, 1}));
  EXPECT_EQ(causes("limit=1").at("causes").size(), 1);
  EXPECT_EQ(causes("limit=1").at("rows"), 4);
  EXPECT_EQ(causes("error=22").at("rows"), 2);
  EXPECT_EQ(causes("dead=false&queue=work&job=Probe&since=1h").at("rows"), 4);
  EXPECT_TRUE(has_fields(causes("dead=true"), R"({"rows": 0, "causes": []})"_json));

  EXPECT_TRUE(is_problem(host.post("/v1/failed/forget", R"({"dead": false})"), 422, {"all"}));
  const json selection{{"cause", all.at("causes").at(0).at("id")}};
  EXPECT_EQ(host.post("/v1/failed/forget", selection.dump()).json().at("forgotten"), 3);
  EXPECT_EQ(wait_for_failed(1).at(0).at("error"), "order 4: HTTP 422");
}

using Search = Deployment;

TEST_F(Search, FindsAnEventByEitherIdAndAnswersWithoutSql) {
  Database& database = use_database(Engine::mariadb);
  const Host& host = start_host();
  emit("Ping", failing("no phone"), {"--id", "1042", "--trace-id", "trace-1"});
  wait_for_failed(1);

  for (const std::string id : {"1042", "trace-1"}) {
    const json found = host.get("/v1/search?id=" + id).json();
    EXPECT_EQ(column(found.at("events"), "id"), json({"1042"}));
    EXPECT_EQ(column(found.at("failed"), "error"), json({"no phone"}));
  }
  EXPECT_EQ(host.get("/v1/search?id=104").json().at("events"), json::array());
  EXPECT_TRUE(is_problem(host.get("/v1/search"), 422, {"id"}));

  database.take_down();
  const json found = host.get("/v1/search?id=1042").json();
  EXPECT_NE(found.at("database_error"), "");
  EXPECT_TRUE(has_fields(found.at("events").at(0).at("listeners").at(0),
                         {{"name", "OnPing"}, {"state", "failed"}, {"detail", "no phone"}}));
  database.bring_back();
}

}  // namespace
}  // namespace jobdock::test
