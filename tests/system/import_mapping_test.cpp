// Which entries of a PHP queue become what, and what a host says when an import finds none.
#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "support/assertions.hpp"
#include "support/deployment.hpp"
#include "support/php.hpp"
#include "support/split_cluster.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;

constexpr const char* repeated_id = "k3Vd9QpL0aXw7RtB5nYc2HsE8uJm4GfZ";
constexpr const char* hint = "import finds nothing, but a similar key has entries";

std::string string_entry(const std::string& job, const json& data) {
  return json{{"job", job}, {"data", data}, {"id", repeated_id}, {"attempts", 0}}.dump();
}

class ImportMapping : public Deployment {
 protected:
  void configure_import(const json& patch) const { configure_events({{"imports", {{"Legacy", patch}}}}); }

  void import_laravel(const json& jobs) const {
    configure_import({{"from", "laravel"}, {"prefix", "laravel_database_"}, {"jobs", jobs}});
  }
  void import_think_queue(const json& jobs) const {
    configure_import({{"from", "think-queue"}, {"jobs", jobs}});
  }

  std::string laravel(const std::string& code) { return run_php(redis(), "laravel();" + code); }
  void push_to_think_queue(Arguments entries) {
    entries.insert(entries.begin(), {"RPUSH", "{queues:default}"});
    redis().call(entries);
  }

  void wait_for_passed(int count) {
    const Arguments length{"LLEN", "laravel_database_queues:php"};
    wait_until_equal(
        "the number of passed entries", [&] { return redis().call(length); }, json(count));
  }

  // Expects that `count` runs of Probe have their own ids and keys, and that each event has its own result.
  void expect_separate_events(size_t count) {
    wait_for_queue({{"done", count}});
    std::set<std::string> ids;
    for (const json& run : probe().wait_for_runs(count)) {
      ids.insert({run.at("event_id").get<std::string>(), run.at("idempotency_key").get<std::string>()});
      EXPECT_EQ(run.at("trace_id"), repeated_id);
      EXPECT_EQ(result_of(run.at("event_id")), json::parse(run.at("raw").get<std::string>()).at("result"));
    }
    EXPECT_EQ(ids.size(), 2 * count);
  }

  json result_of(const std::string& id) const {
    return cli_json({"status", "Ping", id}).at("listeners").at("OnPing").at("result");
  }

  static std::string order(int number) { return string_entry("Pay", {{"do", "done"}, {"result", number}}); }

  const json tally{{"job", "Tally"}, {"queue", "work"}};
  const json ping{{"event", "Ping"}};
};

TEST_F(ImportMapping, ThinkQueueEntriesWithOneIdAreSeparateEvents) {
  import_think_queue({{"Pay", ping}});
  push_to_think_queue({order(1), order(2)});
  start_host();
  probe().wait_for_runs(1);
  push_to_think_queue({order(3)});

  expect_separate_events(3);
  EXPECT_EQ(result_of(repeated_id), 1);
}

TEST_F(ImportMapping, RetriedRowsWithOneIdAreSeparateEvents) {
  import_think_queue({{"Other", ping}});
  push_to_think_queue({order(1), order(2)});
  start_host();
  wait_for_failed(2);

  import_think_queue({{"Pay", ping}});
  cli_json({"reload"});
  cli_json({"failed", "retry", "--all"});

  expect_separate_events(2);
}

// As `queue:retry` pushes it.
TEST_F(ImportMapping, ALaravelEntryThatIsPushedAgainRunsAgain) {
  import_laravel({{"Pay", ping}});
  start_host();

  for (const size_t count : {1, 2}) {
    redis().call({"RPUSH", "laravel_database_queues:default", order(1)});
    EXPECT_EQ(probe().wait_for_runs(count).back().at("event_id"), repeated_id);
  }
}

TEST_F(ImportMapping, AMappedJobThatNeedsPhpIsPassedOn) {
  import_laravel({{R"(App\Count)", tally}, {R"(App\Secret)", tally}});
  configure_import({{"pass_to", "php"}});
  laravel(R"(
    dispatch(new App\Secret(1));
    dispatch(new App\Count(2))->chain([new App\Count(7)]);
    dispatch((new App\Count(3))->withBatchId((string) Illuminate\Support\Str::uuid()));
    dispatch(new App\Count(INF));
    Illuminate\Support\Facades\Bus::chain([new App\Count(5)])->catch(App\closure())->dispatch();
    redis()->rPush('laravel_database_queues:default', 'no entry');
    dispatch(new App\Count(6));)");
  const Host& host = start_host();

  EXPECT_TRUE(mentions(wait_for_failed(1).at(0).at("error"), {"not valid JSON"}));
  host.wait_for_words({"passed to PHP", "Secret", "encrypted"});
  wait_for_passed(5);
  EXPECT_EQ(laravel(R"(
    while ($job = app('queue')->pop('php')) {
      // Firing a job of a batch would need the batch's row.
      preg_match('/batchId";s:36/', $job->payload()['data']['command']) ? print("batch\n") : $job->fire();
    })"),
            "1\n2\nbatch\nINF\n5\n");
  // The end of the chain comes back, and needs no PHP.
  EXPECT_THAT(probe().wait_for_tally(2), ElementsAre(R"({"n":6})", R"({"n":7})"));
}

TEST_F(ImportMapping, AThinkOrmModelIsItsClassAndId) {
  import_think_queue({{R"(app\job\Ship)", tally}});
  push_to_think_queue(
      {run_php(redis(), "require '" + (source_folder() / "tests/php/think_orm.php").string() + R"(';
    $user = new app\model\User(['uid' => 5, 'password' => 'secret']);
    echo app\job\entry(new app\job\Ship([
      $user,
      new think\model\Collection([$user]),
      new app\model\Stock(['sku' => 'tea', 'shop' => 2, 'cost' => 9]),
      new app\model\Coupon(['id' => 'c1', 'code' => 'secret']),
    ]));)")});
  start_host();

  EXPECT_EQ(json::parse(probe().wait_for_tally(1).at(0)), R"({"what": [
    {"class": "app\\model\\User", "id": 5},
    {"items": [{"class": "app\\model\\User", "id": 5}]},
    {"class": "app\\model\\Stock", "id": {"shop": 2, "sku": "tea"}},
    {"class": "app\\model\\Coupon", "id": "c1"}]})"_json);
}

TEST_F(ImportMapping, AnEloquentModelIsItsClassAndIdWhereverItStands) {
  import_laravel({{R"(App\Count)", tally}});
  // SerializesModels does not look into an array.
  laravel(R"(
    $user = (new App\User())->forceFill(['id' => 5, 'password' => 'secret']);
    $user->setRelation('self', $user);
    $named = (new App\User())->setKeyName('name')->forceFill(['name' => 'ada']);
    dispatch(new App\Count([$user, $user->newCollection([$user, $named]), collect(['a' => 1])]));
    dispatch(new App\Count([new App\User(['password' => 'secret'])]));)");
  start_host();

  EXPECT_EQ(json::parse(probe().wait_for_tally(1).at(0)), R"({"n": [
    {"class": "App\\User", "id": 5},
    {"items": [{"class": "App\\User", "id": 5}, {"class": "App\\User", "id": "ada"}]},
    {"items": {"a": 1}}]})"_json);
  EXPECT_TRUE(mentions(wait_for_failed(1).at(0).at("error"), {"User", "without its primary key"}));
}

TEST_F(ImportMapping, AShortNameIsResolvedAsThinkQueueDoes) {
  import_think_queue({{R"(app\job\SendSms)", tally}, {R"(app\shop\job\Mail@send)", tally}});
  push_to_think_queue({string_entry("send_sms", 1), string_entry("send-sms@retry", 2),
                       string_entry("sendSms", 3), string_entry("Shop/Mail@send", 4)});
  start_host();

  EXPECT_TRUE(same_jobs(probe().wait_for_tally(4), numbers(4)));
}

TEST_F(ImportMapping, APatternMatchesWhatNoNameDoes) {
  import_laravel({{R"(App\*)", tally}, {R"(App\Unmapped)", ping}});
  configure_import({{"pass_to", "php"}});
  laravel(R"(
    dispatch(new App\Count(1));
    app('queue')->push('App\Jobs\Mailer@send', 2);
    dispatch(new App\Unmapped(3));
    app('queue')->push('Vendor\App\Mailer', 4);)");
  start_host();

  EXPECT_TRUE(same_jobs(probe().wait_for_tally(2), {R"({"n":1})", "2"}));
  EXPECT_EQ(probe().wait_for_runs(1).at(0).at("raw"), R"({"n":3})");
  wait_for_passed(1);
}

TEST_F(ImportMapping, EachSimilarKeyIsNamedOnceWithItsFix) {
  const RedisServer source;
  source.call({"ACL", "SETUSER", "jobs", "on", ">s3cret", "~*queues:*", "+@all", "-@dangerous"});
  import_laravel({{"Pay", tally}});
  configure_import({{"redis", "redis://jobs:s3cret@" + source.address()}});
  source.call({"RPUSH", "laravel-database-queues:default", order(1)});
  source.call({"RPUSH", "laravel_database_queues:{default}", order(2)});
  source.call({"RPUSH", "laravel_database_queues:mail", order(3)});
  source.call({"RPUSH", "laravel_database_queues:default:x", order(4)});
  const Host& host = start_host();
  host.wait_for(hint, 2);

  source.call({"ZADD", "my_shop_queues:default:delayed", "1", order(5)});
  RedisClient other(source.address());
  other.call({"SELECT", "3"});
  other.call({"RPUSH", "{queues:default}", order(6)});

  std::map<std::string, std::string> fixes;
  for (const json& line : host.wait_for(hint, 4)) {
    EXPECT_TRUE(has_fields(line, {{"level", "warn"}, {"key", "laravel_database_queues:default"}}));
    EXPECT_TRUE(fixes.emplace(line.at("similar"), line.at("fix")).second) << line;
  }
  EXPECT_TRUE(mentions(fixes["laravel-database-queues:default"], {R"("prefix": "laravel-database-")"}));
  EXPECT_TRUE(mentions(fixes["laravel_database_queues:{default}"], {R"("queue": "{default}")"}));
  EXPECT_TRUE(mentions(fixes["my_shop_queues:default"], {R"("prefix": "my_shop_")"}));
  EXPECT_TRUE(mentions(fixes["{queues:default}"], {R"("from": "think-queue")", "/3"}));
}

TEST_F(ImportMapping, ALikelyKeyIsFoundInALargeRedisBeforeAScanCouldEnd) {
  const RedisServer source({"--enable-debug-command", "yes"});
  source.call({"DEBUG", "POPULATE", "300000"});
  source.call({"RPUSH", "laravel-database-queues:default", order(1)});
  source.call({"CONFIG", "SET", "slowlog-log-slower-than", "0", "slowlog-max-len", "100000"});
  import_laravel({{"Pay", tally}});
  configure_import({{"redis", source.url()}});

  start_host().wait_for(hint);

  int64_t scanned = 0;
  for (const json& call : source.call({"SLOWLOG", "GET", "-1"})) {
    const json& words = call.at(3);
    EXPECT_NE(words.at(0), "KEYS");
    if (words.at(0) == "SCAN") scanned += std::stoi(words.back().get<std::string>());
  }
  EXPECT_GT(scanned, 0);
  EXPECT_LT(scanned, 300'000);
}

TEST_F(ImportMapping, TheKeyThatLaravelBracesIsFoundOnAnotherNodeOfACluster) {
  const std::string key = "my_shop_queues:{default}";
  const SplitCluster cluster(key);
  cluster.owner.call({"RPUSH", key, order(1)});
  import_laravel({{"Pay", tally}});
  configure_import({{"redis", cluster.other.url()}});

  EXPECT_EQ(start_host().wait_for(hint).at(0).at("similar"), key);
}

}  // namespace
}  // namespace jobdock::test
