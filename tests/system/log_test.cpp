// What the host writes to its log, and the secrets that it keeps out of that and of all else it writes.
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"
#include "support/tcp_proxy.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

using Log = Deployment;

TEST_F(Log, AnEventAndItsOutcomeAreOneLineEachWithTheirIds) {
  const Host& host = start_host();

  host.post("/v1/events", R"({"event": "Ping", "data": {}, "id": "http", "trace_id": "trace-http"})");
  host.wait_for("job done");
  push_to_inbox(R"({"event": "Ping", "data": {}, "id": "inbox", "trace_id": "trace-inbox"})");
  host.wait_for("job done", 2);
  host.stop();

  const std::vector<json> accepted = host.logged("event accepted");
  const std::vector<json> done = host.logged("job done");
  const std::vector<json> runs = probe().runs();
  ASSERT_EQ(accepted.size(), 2);
  ASSERT_EQ(done.size(), 2);
  for (size_t index = 0; const std::string id : {"http", "inbox"}) {
    const json event{{"level", "info"}, {"event", "Ping"}, {"event_id", id}, {"trace_id", "trace-" + id}};
    EXPECT_TRUE(has_fields(accepted[index], event));
    EXPECT_TRUE(has_fields(done[index], event));
    EXPECT_TRUE(has_fields(done[index], {{"job", "Probe"},
                                         {"job_id", runs.at(index).at("id")},
                                         {"queue", "work"},
                                         {"listener", "OnPing"},
                                         {"attempt", 1}}));
    ++index;
  }
}

TEST_F(Log, AHandlersLineCarriesItsJobsIds) {
  const Host& host = start_host();

  const json receipt = enqueue("Probe", R"({"log": "短信已发送 📨"})");

  EXPECT_TRUE(has_fields(host.wait_for("短信已发送 📨").front(), {{"level", "info"},
                                                                 {"job", "Probe"},
                                                                 {"job_id", receipt.at("id")},
                                                                 {"trace_id", receipt.at("trace_id")}}));
}

TEST_F(Log, EveryLineIsJsonWhateverAHandlerWrites) {
  const Host& host = start_host();

  enqueue("Probe", R"({"log": "a\n\"b\\\u0000", "print": "not json", "do": "fail", "reason": "x\"}\r\n{"})");

  EXPECT_EQ(host.wait_for("job failed").front().at("error"), "x\"}\r\n{");
  EXPECT_EQ(host.stop().out, "");
  for (const std::string& text : lines_of(host.log())) {
    const json line = json::parse(text, nullptr, false);
    EXPECT_TRUE(line.contains("time") && line.contains("level") && line.contains("message")) << text;
  }
}

TEST_F(Log, UsersTextCannotForgeATextLine) {
  configure({{"log", {{"format", "text"}}}});
  const Host& host = launch_host();

  enqueue("Probe", R"({"log": "\nforged \u001b[2J", "do": "fail", "reason": "失败\nforged"})",
          {"--trace-id", "trace-1"});

  EXPECT_TRUE(
      mentions(host.wait_for_words({"job failed"}), {"job=Probe", "trace_id=trace-1", "失败", "forged"}));
  EXPECT_FALSE(mentions(host.log(), {"\nforged"}));
  EXPECT_FALSE(mentions(host.log(), {"\x1b"}));
}

TEST_F(Log, TheLevelHidesWhatIsBelowIt) {
  configure({{"log", {{"level", "warn"}}}});
  const Host& host = launch_host();

  enqueue("Probe", R"({"log": "chatter"})");
  wait_for_queue({{"done", 1}});
  enqueue("Probe", R"({"do": "fail"})");

  host.wait_for("job failed");
  EXPECT_FALSE(mentions(host.log(), {R"("info")"}));
}

// Every secret here holds this word, as Database::password does.
const Words secret_words{"s3cret"};

class Secrets : public Deployment {
 protected:
  Secrets() : Deployment(RedisServer::durable()) {
    redis().call({"ACL", "SETUSER", "shop", "on", ">redis-s3cret", "~*", "&*", "+@all"});
    write_file(etc() / "sms.key", "file-s3cret\n");
    configure({{"redis", "redis://shop:redis-s3cret@" + network_.address()},
               {"log", {{"level", "debug"}}},
               {"http", {{"tokens", {{"admin", "admin-s3cret-0123456789"}}}}}});
    configure_events(
        R"({"jobs": {"Probe": {"settings": {"key": "settings-s3cret", "file": "${file:sms.key}"}}}})"_json);
  }

  static Headers admin() { return {{"Authorization", "Bearer admin-s3cret-0123456789"}}; }

  TcpProxy network_{redis().address()};
};

TEST_F(Secrets, ReachTheHandlerButNotRedisSqlTheLogOrAReply) {
  Database& database = use_database(Engine::mariadb);
  const Host& host = start_host();
  emit("Ping", R"({"do": "fail", "reason": "a public reason"})");
  const std::string id = wait_for_failed(1).front().at("id").dump();

  EXPECT_EQ(probe().runs().front().at("settings"),
            R"({"key": "settings-s3cret", "file": "file-s3cret"})"_json);
  for (const std::string& target :
       Words{"/v1/queues", "/v1/plugins", "/v1/hosts", "/v1/failed", "/v1/failed/" + id, "/readyz"}) {
    const HttpReply reply = host.get(target, admin());
    EXPECT_EQ(reply.status, 200) << target;
    EXPECT_FALSE(mentions(reply.body, secret_words));
  }
  EXPECT_FALSE(
      mentions(host.get("/v1/queues", {{"Authorization", "Bearer wrong-s3cret"}}).body, secret_words));
  configure_events(R"({"jobs": {"Probe": {"settings": {"key": "changed-s3cret"}}}})"_json);
  for (const Arguments& arguments : {Arguments{"check"},
                                     {"check", "--json"},
                                     {"reload"},
                                     {"host", "list", "--json"},
                                     {"queue", "list"},
                                     {"failed", "show", id}}) {
    const Exit exit = cli(arguments);
    EXPECT_TRUE(exits(exit, 0));
    EXPECT_FALSE(mentions(exit.out + exit.err, secret_words));
  }
  EXPECT_FALSE(
      mentions(testing::PrintToString(database.query("SELECT * FROM jobdock_failed_jobs")), secret_words));
  EXPECT_FALSE(mentions(host.stop().err, secret_words));
  const std::string written = redis().journal();
  EXPECT_NE(written.find("a public reason"), std::string::npos);
  EXPECT_EQ(written.find(secret_words.front()), std::string::npos);
}

TEST_F(Secrets, AreNotOnAWorkersCommandLine) {
  start_host();
  enqueue("Probe", "{}");

  const std::string worker = probe().wait_for_runs(1).front().at("worker_pid").dump();

  const std::string command_line = read_file("/proc/" + worker + "/cmdline");
  EXPECT_FALSE(command_line.empty());
  EXPECT_EQ(command_line.find(secret_words.front()), std::string::npos);
}

TEST_F(Secrets, AreLeftOutOfErrorsAboutServersThatAreDown) {
  Database& database = use_database(Engine::mariadb);
  const Host& host = start_host();
  network_.take_down();
  database.take_down();

  for (const Exit& exit : {cli({"emit", "Ping", "{}"}), cli({"failed", "list"})}) {
    EXPECT_TRUE(exits(exit, 1, {"127.0.0.1"}));
    EXPECT_FALSE(mentions(exit.out + exit.err, secret_words));
  }
  for (const HttpReply& reply : {host.get("/v1/queues", admin()), host.get("/v1/failed", admin())}) {
    EXPECT_TRUE(is_problem(reply, 503));
    EXPECT_FALSE(mentions(reply.body, secret_words));
  }
  host.wait_for_words({"redis", network_.address(), "refused"});
  EXPECT_FALSE(mentions(host.log(), secret_words));
}

TEST_F(Secrets, AreLeftOutOfTheErrorAboutAWrongPassword) {
  configure({{"redis", "redis://shop:wrong-s3cret@" + network_.address()}});

  const Exit exit = cli({"emit", "Ping", "{}"});

  EXPECT_TRUE(exits(exit, 1, {"password"}));
  EXPECT_FALSE(mentions(exit.out + exit.err, secret_words));
}

TEST_F(Secrets, AreLeftOutOfConfigErrors) {
  configure({{"redis", "rediz://shop:redis-s3cret@" + network_.address()},
             {"database", "mysq://shop:sql-s3cret@" + network_.address() + "/shop"},
             {"http", {{"tokens", {{"viewer", "viewer-s3cret two"}, {"prodcer", "producer-s3cret"}}}}}});
  write_file(etc() / "events.json", R"({"jobs": {"Probe": {"settings": {"key": "settings-s3cret
  }}}})");

  const Exit exit = cli({"check"});

  EXPECT_TRUE(exits(exit, 2, {"redis", "database", "viewer", "prodcer", "events.json"}));
  EXPECT_FALSE(mentions(exit.out + exit.err, secret_words));
}

}  // namespace
}  // namespace jobdock::test
