// Reading what PHP wrote, and handing a PHP queue over to the namespace.
#include <gmock/gmock.h>

#include <future>
#include <nlohmann/json.hpp>

#include "config/routes_codec.hpp"
#include "intake/php/entry.hpp"
#include "intake/php/json.hpp"
#include "intake/sources/php_import.hpp"
#include "support/assertions.hpp"
#include "unit/property.hpp"
#include "unit/servers.hpp"
#include "unit/thrown.hpp"

namespace jobdock::runner {
namespace {

using namespace std::literals;
using nlohmann::json;
using test::mentions;
using testing::ElementsAre;
using testing::IsEmpty;

std::string json_of(std::string_view serialized) {
  return php_to_json(unserialize(serialized));
}

std::string refusal_of(std::string_view serialized) {
  return thrown<BadInput>([&] { json_of(serialized); });
}

std::string repeat(std::string_view text, int times) {
  std::string all;
  for (; times > 0; --times) all += text;
  return all;
}

struct Sample {
  std::string serialized;
  std::string expected;
};

// Random values from real PHP, always the same ones.
const std::vector<Sample>& samples() {
  static const std::vector<Sample> all = [] {
    const test::Exit php = test::run({{"php", test::source_folder() / "tests/php/values.php", "1", "1000"}});
    if (php.code != 0) throw std::runtime_error(php.out + php.err);
    std::vector<Sample> read;
    for (const std::string& line : test::lines_of(php.out)) {
      const json pair = json::parse(line);
      read.push_back({pair.at(0), pair.at(1)});
    }
    return read;
  }();
  return all;
}

const std::string& any_serialized() {
  return samples().at(any_number(0, std::ssize(samples()) - 1)).serialized;
}

TEST(Unserialize, AgreesWithRealPhp) {
  ASSERT_EQ(samples().size(), 1000);
  for (const auto& [serialized, expected] : samples()) {
    ASSERT_EQ(json::parse(json_of(serialized)), json::parse(expected)) << quote(serialized);
  }
}

RC_GTEST_PROP(UnserializeProperty, RefusesAValueThatIsCutShort, ()) {
  const std::string& whole = any_serialized();
  RC_ASSERT_THROWS_AS(unserialize(whole.substr(0, any_number(0, std::ssize(whole) - 1))), BadInput);
}

RC_GTEST_PROP(UnserializeProperty, ADamagedValueIsRefusedOrStillGivesJson, ()) {
  std::string text = any_serialized();
  text.replace(any_number(0, std::ssize(text) - 1), any_number(0, 2),
               any_of({"", "0", "9", "-", "\"", ";", "}", "r:1;", "R:2;", "\xff"}));
  std::string data;
  const std::string refusal = thrown<BadInput>([&] { data = json_of(text); });
  RC_ASSERT(refusal.starts_with("it ") || json::accept(data));
}

TEST(Unserialize, KeepsDigitsAndTheOrderOfKeys) {
  EXPECT_EQ(json_of(R"(a:3:{s:1:"z";i:-9223372036854775808;i:0;d:0.30000000000000004;s:1:"a";d:1.0E+25;})"),
            R"({"z":-9223372036854775808,"0":0.30000000000000004,"a":1.0E+25})");
}

TEST(Unserialize, SaysWhatJsonCannotHold) {
  EXPECT_TRUE(mentions(refusal_of("d:-INF;"), {"-INF"}));
  EXPECT_TRUE(mentions(refusal_of("d:NAN;"), {"NAN"}));
  EXPECT_TRUE(mentions(refusal_of("s:1:\"\xff\";"), {"UTF-8"}));
  EXPECT_TRUE(mentions(refusal_of(R"(O:1:"A":1:{s:2:"me";r:1;})"), {"holds itself"}));
  EXPECT_TRUE(mentions(refusal_of(R"(C:5:"Money":2:{42})"), {"Money", "format"}));
  EXPECT_TRUE(mentions(refusal_of(R"(O:21:"A\SerializableClosure":0:{})"), {"closure"}));
  EXPECT_TRUE(mentions(refusal_of("O:1:\"B\":2:{s:4:\"\0A\0n\";N;s:4:\"\0B\0n\";N;}"sv), {"two", "\"n\""}));
}

TEST(Unserialize, SaysWhereTextIsMalformed) {
  EXPECT_TRUE(mentions(refusal_of("a:1:{i:0;x}"), {"at byte 10"}));
  for (const char* text : {"", "N;N;", "i:01;", "i:9223372036854775808;", "d:1.;", "b:2;", "r:0;", "R:1;",
                           "s:-1:\"\";", "s:9223372036854775807:\"\";", "a:9223372036854775807:{}"}) {
    EXPECT_TRUE(mentions(refusal_of(text), {"no PHP serialization"})) << text;
  }
}

TEST(Unserialize, KeepsToTheLimitsOfData) {
  const auto nested = [](int depth) { return repeat("a:1:{i:0;", depth) + "N;" + repeat("}", depth); };
  EXPECT_EQ(json_of(nested(128)), repeat("[", 128) + "null" + repeat("]", 128));
  EXPECT_TRUE(mentions(refusal_of(nested(129)), {"128 levels"}));
  EXPECT_TRUE(mentions(refusal_of(nested(100'000)), {"128 levels"}));

  const auto text = [](size_t size) { return cat("s:", size, ":\"", std::string(size, 'x'), "\";"); };
  EXPECT_EQ(json_of(text(max_data_bytes - 2)).size(), max_data_bytes);
  EXPECT_TRUE(mentions(refusal_of(text(max_data_bytes - 1)), {"1 MiB"}));
  EXPECT_TRUE(mentions(refusal_of(text(max_serialized_bytes)), {"4 MiB"}));
}

TEST(Unserialize, RefusesReferencesThatWouldMakeEndlessJson) {
  // Each element holds the one before it twice.
  std::string text = "a:100:{i:0;N;";
  for (int at = 1; at < 100; ++at) text += cat("i:", at, ";a:2:{i:0;R:", at + 1, ";i:1;R:", at + 1, ";}");
  EXPECT_TRUE(mentions(refusal_of(text + "}"), {"1 MiB"}));
}

// Maps each of these PHP jobs to a job of the same name.
Import import_of(const Strings& names, bool laravel = false) {
  Import import{.source = {.laravel = laravel, .queue = "default"}};
  for (const std::string& name : names) import.jobs[name] = {.job = name, .queue = "mail"};
  return import;
}

std::string string_entry(const std::string& job, const std::string& data) {
  return cat(R"({"job":)", json(job).dump(), R"(,"data":)", data, R"(,"id":"k3Vd","attempts":0})");
}

TEST(PhpEntries, AStringJobTakesItsMostExactMapping) {
  const Import import = import_of({R"(app\job\Mail)", R"(app\job\Mail@send)", R"(Sms@fire)"});
  const auto job_of = [&](const std::string& name) {
    return PhpEntry(string_entry(name, "1"), import).message().job;
  };

  EXPECT_EQ(job_of(R"(app\job\Mail@send)"), R"(app\job\Mail@send)");
  EXPECT_EQ(job_of(R"(\app\job\Mail@other)"), R"(app\job\Mail)");
  EXPECT_EQ(job_of("Mail@send"), R"(app\job\Mail@send)");
  EXPECT_EQ(job_of("Mail"), R"(app\job\Mail)");
  EXPECT_EQ(job_of("Sms"), "Sms@fire");
  EXPECT_TRUE(mentions(thrown<BadInput>([&] { job_of("Sms@fir"); }), {"did you mean", "Sms@fire"}));
}

TEST(PhpEntries, ANameComesBeforeAPatternAndALongPatternBeforeAShortOne) {
  const Import import =
      import_of({"*", R"(app\*)", R"(app\job\*Sms)", R"(app\job\*@undo)", R"(app\job\Mail)"});
  const auto job_of = [&](const std::string& name) {
    return PhpEntry(string_entry(name, "1"), import).message().job;
  };

  EXPECT_EQ(job_of("mail@undo"), R"(app\job\Mail)");
  EXPECT_EQ(job_of("send_sms"), R"(app\job\*Sms)");
  EXPECT_EQ(job_of("send_sms@undo"), R"(app\job\*@undo)");
  EXPECT_EQ(job_of(R"(app\job\SmsLog)"), R"(app\*)");
  EXPECT_EQ(job_of(R"(apps\Sms)"), "*");
}

TEST(Unserialize, TakesNoObjectForAModelThatOnlySharesAPropertyWithOne) {
  EXPECT_EQ(json_of("O:1:\"A\":2:{s:4:\"data\";i:1;s:13:\"\0*\0attributes\";i:2;}"sv),
            R"({"data":1,"attributes":2})");
}

TEST(PhpEntries, LaterLaravelsAndHorizonMayAddFields) {
  const std::string text = R"({"uuid":"u","displayName":"Renamed","tags":["a"],"createdAt":1,"delay":5,
    "job":"Illuminate\\Queue\\CallQueuedHandler@call","id":"u","illuminate:log:context":{"data":[]},
    "data":{"commandName":"Ship","batchId":null,
            "command":"O:4:\"Ship\":3:{s:1:\"n\";i:1;s:12:\"messageGroup\";N;s:3:\"job\";s:4:\"cook\";}"}})";
  const Import import = import_of({"Ship"}, true);
  PhpEntry entry(text, import);

  EXPECT_EQ(format_message(entry.message()),
            R"({"job":"Ship","queue":"mail","trace_id":"u","data":{"n":1,"job":"cook"}})");
}

TEST(StoredFormats, ImportsVersion1) {
  const Routes routes = decode_routes(R"({"format":1,"queues":[],"events":[],"imports":{"Old":{
    "from":"laravel","prefix":"app_","queue":"default","pass_to":"php",
    "jobs":{"A":{"event":"Paid","job":"","queue":""},"B":{"event":"","job":"Send","queue":"mail"}}}}})")
                            .value();
  const Import& import = routes.imports.at("Old");
  EXPECT_EQ(import.source, (Import::Origin{true, "app_", "default"}));
  EXPECT_THAT((Strings{import.pass_to, import.jobs.at("A").event, import.jobs.at("B").job,
                       import.jobs.at("B").queue}),
              ElementsAre("php", "Paid", "Send", "mail"));

  const PhpBatchPlan plan = PhpBatchPlan::decode("\2id\3php\1\0\2\1"sv);
  EXPECT_THAT((Strings{plan.batch, plan.pass_to}), ElementsAre("id", "php"));
  EXPECT_THAT(plan.passed, ElementsAre(1, 258));
}

// A Laravel queue on a server of its own. "Send" is mapped, and the rest goes to the queue "php".
class Importing : public WithRedis {
 protected:
  Importing() {
    import.pass_to = "php";
    publish();
  }

  void publish() { publish_routes(redis, {.queues = {"mail"}, .imports = {{name, import}}}); }

  void dispatch(const std::string& job, const Strings& data) {
    test::Arguments command{"RPUSH", queue.key()};
    for (const std::string& each : data) command.push_back(string_entry(job, each));
    source.call(command);
  }

  void import_all() {
    while (import_batch(queue, {name, import, false, log}, producer)) {
    }
  }

  json passed() const { return source.call({"LRANGE", "queues:php", "0", "-1"}); }

  test::RedisServer source;
  std::string name = "Old";
  Import import = import_of({"Send"}, true);
  PhpQueue queue = PhpQueue::all_of(parse_redis_url(source.url(), {}), import.source, "jobdock").front();
  Producer producer{redis};
  const Log log{{.level = Severity::error}};
};

TEST_F(Importing, FinishesTheBatchOfAHostThatDiedAfterTakingIt) {
  dispatch("Send", numbers(300));
  ASSERT_EQ(queue.take("Old:" + queue.place()).entries.size(), 250);

  import_all();

  EXPECT_EQ(waiting_data("mail"), numbers(300));
  EXPECT_EQ(source.call({"DBSIZE"}), 0);
}

TEST_F(Importing, FinishesABatchThatWasQueuedAsItsFirstHostDecided) {
  dispatch("Send", {"1"});
  dispatch("Other", {"2"});
  // This stops the step between the two servers.
  source.call({"SET", "queues:php:notify", "no list"});
  ASSERT_THROW(import_all(), Outage);
  ASSERT_THAT(waiting_data("mail"), ElementsAre("1"));

  source.call({"DEL", "queues:php:notify"});
  name = "Renamed";
  import = import_of({"Other"}, true);
  publish();
  import_all();

  EXPECT_THAT(waiting_data("mail"), ElementsAre("1"));
  EXPECT_EQ(passed(), json::array({string_entry("Other", "2")}));
}

TEST_F(Importing, FinishesABatchOnceAPassToThatRedisRefusedIsCorrected) {
  dispatch("Send", {"1"});
  dispatch("Other", {"2"});
  source.call({"SET", "queues:wrong", "no list"});
  import.pass_to = "wrong";
  publish();
  ASSERT_THROW(import_all(), Outage);

  import.pass_to = "php";
  publish();
  import_all();

  EXPECT_THAT(waiting_data("mail"), ElementsAre("1"));
  EXPECT_EQ(passed(), json::array({string_entry("Other", "2")}));
}

TEST_F(Importing, RepeatsNoBatchAfterItHasReadAnotherServer) {
  dispatch("Send", {"1"});
  dispatch("Other", {"2"});
  source.call({"SET", "queues:php:notify", "no list"});
  ASSERT_THROW(import_all(), Outage);
  source.call({"DEL", "queues:php:notify"});
  const test::RedisServer other;
  other.call({"RPUSH", "queues:default", string_entry("Send", "3")});

  import_batch(PhpQueue::all_of(parse_redis_url(other.url(), {}), import.source, "jobdock").front(),
               {name, import, false, log}, producer);
  import_all();

  EXPECT_THAT(waiting_data("mail"), ElementsAre("1", "3"));
}

TEST_F(Importing, IgnoresAHostThatWakesLongAfterItsBatchWasFinished) {
  dispatch("Other", {"1"});
  const PhpBatch stale = queue.take("Old:" + queue.place());
  import_all();
  dispatch("Send", {"2"});
  queue.take(stale.bookmark);

  const Submission::Bookmark bookmark{.name = stale.bookmark, .to = PhpBatchPlan{stale.id}.encode()};
  const auto fill = [](Routing& routing) { routing.add({.job = "Send", .queue = "mail", .data = "1"}); };
  EXPECT_FALSE(producer.enqueue(fill, nullptr, &bookmark));
  queue.release({stale.id, "php", {0}});
  import_all();

  EXPECT_THAT(waiting_data("mail"), ElementsAre("2"));
  EXPECT_EQ(passed().size(), 1);
}

TEST_F(Importing, TwoHostsQueueEachEntryOnceAndInOrder) {
  dispatch("Send", numbers(2000));
  dispatch("Other", numbers(500));

  auto other = std::async(std::launch::async, [&] { import_all(); });
  import_all();
  other.get();

  EXPECT_EQ(waiting_data("mail"), numbers(2000));
  EXPECT_EQ(passed().size(), 500);
  EXPECT_EQ(source.call({"LLEN", "queues:php:notify"}), 500);
}

TEST_F(Importing, WaitsWhileTheNamespaceIsFullButDrainsAFullSource) {
  dispatch("Send", {"1"});
  source.call({"CONFIG", "SET", "maxmemory", "1"});
  server.call({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_THROW(import_all(), RedisFull);
  EXPECT_THAT(waiting_data("mail"), IsEmpty());

  server.call({"CONFIG", "SET", "maxmemory", "0"});
  import_all();

  EXPECT_THAT(waiting_data("mail"), ElementsAre("1"));
  EXPECT_EQ(source.call({"DBSIZE"}), 0);
}

}  // namespace
}  // namespace jobdock::runner
