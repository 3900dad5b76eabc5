// The Composer package in sdk/php, under real PHP.
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"
#include "support/php.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

class PhpPackage : public Deployment {
 protected:
  // The code has a connection in $redis, and a client on it in $jobdock.
  std::string php(const std::string& code, const Environment& environment = {}) {
    return run_php(redis(), "$redis = redis(); $jobdock = new Jobdock\\Client($redis);" + code, environment);
  }

  json inbox() { return redis().call({"LRANGE", "{jobdock}:inbox", "0", "-1"}); }

  // Returns the status, which must be what the host's own code reads.
  json status(const std::string& event, const std::string& id) {
    json read = json::parse(php("echo json_encode($jobdock->status('" + event + "', " + id + "));"));
    EXPECT_EQ(read, cli_json({"status", event, id}));
    return read;
  }

  Database& start_with_outbox(Engine engine) {
    Database& database = use_database(engine);
    configure({{"outbox", true}});
    start_host();
    wait_until("the outbox has its table", [&] {
      try {
        return !database.query("SELECT COUNT(*) FROM jobdock_outbox").empty();
      } catch (const std::runtime_error&) {
        return false;
      }
    });
    return database;
  }
};

TEST_F(PhpPackage, ComposerInstallsIt) {
  write_file(folder() / "app/composer.json", R"({"repositories": {"packagist": false}})");
  const Exit exit = run({.arguments = {"bash", "-ec", R"(
                           composer config repositories.jobdock path "$PACKAGE"
                           composer require jobdock/jobdock:@dev
                           php -r 'require "vendor/autoload.php"; echo Jobdock\Message::event("A", 1)->toJson();')"},
                         .environment = {{"PACKAGE", source_folder() / "sdk/php"},
                                         {"COMPOSER_HOME", folder() / "composer"},
                                         {"COMPOSER_DISABLE_NETWORK", "1"},
                                         {"COMPOSER_NO_INTERACTION", "1"}},
                         .directory = folder() / "app"});

  EXPECT_TRUE(exits(exit, 0, {R"({"event":"A","data":1})"}));
}

TEST_F(PhpPackage, SendsEventsAndJobsWhateverTheOptionsOfTheConnection) {
  configure({{"namespace", "shop"}});
  start_host();

  php(R"(
    $redis->setOption(Redis::OPT_PREFIX, 'app_');
    $redis->setOption(Redis::OPT_SERIALIZER, Redis::SERIALIZER_PHP);
    $jobdock = new Jobdock\Client($redis, 'shop');
    $jobdock->emit('Ping', ['note' => '订单/😀', 'price' => 2.0], id: 1042, traceId: 't"1');
    $jobdock->enqueue('Tally', 'work', [PHP_INT_MAX], delaySeconds: 0.05);
    $jobdock->enqueue('Tally', 'work', 'tomorrow', delaySeconds: 86400);
    while ($jobdock->status('Ping', 1042)?->state !== Jobdock\State::Done) usleep(5000);)");

  wait_for_queue({{"done", 2}, {"delayed", 1}});
  EXPECT_TRUE(
      has_fields(probe().runs().at(0),
                 {{"raw", R"({"note":"订单/😀","price":2.0})"}, {"event_id", "1042"}, {"trace_id", "t\"1"}}));
  EXPECT_TRUE(same_jobs(probe().tally(), {"[9223372036854775807]"}));
}

TEST_F(PhpPackage, AMessageInsideMultiSharesItsFate) {
  EXPECT_TRUE(mentions(php(R"(
    $redis->multi()->decr('stock');
    $jobdock->emit('Ping', 'discarded');
    $redis->discard();

    $redis->watch('stock');
    redis()->set('stock', '5');
    $redis->multi()->decr('stock');
    $jobdock->emit('Ping', 'overtaken');
    $redis->exec();

    $redis->multi()->decr('stock');
    $jobdock->emit('Ping', 'sold');
    echo thrown(fn () => $jobdock->status('Ping', 1)), json_encode($redis->exec());)"),
                       {"LogicException", "[4,1]"}));

  EXPECT_EQ(inbox(), json::array({R"({"event":"Ping","data":"sold"})"}));
}

TEST_F(PhpPackage, RefusesWhatAHostWouldAndNothingElse) {
  const Words refusals = lines_of(php(R"(
    $nested = fn (int $depth) => array_reduce(range(1, $depth), fn ($inner) => [$inner], 0);
    foreach ([['', 1], ['Ping', 1, str_repeat('x', 201)], ['Ping', 1, "a\n"], ['Ping', 1, 1, "\xff"],
              ['Ping', 1, 1, null, -1], ['Ping', 1, 1, null, NAN], ['Ping', "\xff"], ['Ping', INF],
              ['Ping', $nested(129)], ['Ping', str_repeat('x', (1 << 20) - 1)]] as $arguments) {
      echo thrown(fn () => $jobdock->emit(...$arguments)), "\n";
    }
    $jobdock->send(Jobdock\Message::event('Ping', $nested(128), str_repeat('x', 200)),
                   Jobdock\Message::job('Tally', 'work', str_repeat('x', (1 << 20) - 2)),
                   Jobdock\Message::job('Tally', 'work', null, delaySeconds: 3650 * 86400));)"));

  ASSERT_EQ(refusals.size(), 10);
  for (const std::string& refusal : refusals) EXPECT_TRUE(mentions(refusal, {"InvalidMessage"}));
  EXPECT_EQ(inbox().size(), 3);
  start_host();
  wait_for_queue({{"done", 2}, {"delayed", 1}});
}

TEST_F(PhpPackage, ThrowsRatherThanLoseAMessage) {
  const Words errors = lines_of(php(R"(
    $emit = fn () => print(thrown(fn () => $jobdock->emit('Ping', 1)) . "\n");
    $redis->set('{jobdock}:inbox', 'no list');
    $emit();
    $redis->del('{jobdock}:inbox');
    $redis->config('SET', 'maxmemory', '1');
    $emit();
    $redis->multi();
    $emit();
    thrown(fn () => redis()->rawCommand('SHUTDOWN', 'NOSAVE'));
    $emit();)"));

  ASSERT_EQ(errors.size(), 4);
  for (const std::string& error : errors) EXPECT_TRUE(mentions(error, {"Jobdock\\Unavailable"}));
  EXPECT_TRUE(mentions(errors[0], {"WRONGTYPE"}));
  EXPECT_TRUE(mentions(errors[1], {"OOM"}));
}

TEST_F(PhpPackage, ReadsTheSameStatusAsAHost) {
  configure_events(R"({"queues": {"work": {"workers": 1}}, "jobs": {"Probe": {"idempotency": {"key": "{k}"}}},
    "events": {"Ping": {"listeners": {
      "Web": {"job": "Tally", "queue": "work", "when": {"web": true}}}}}})"_json);
  start_host();
  emit("Ping", R"({"k": 1, "do": "done", "result": {"order": [7]}})", {"--id", "1"});
  emit("Ping", R"({"k": 2, "do": "fail", "reason": "没有库存"})", {"--id", "2"});
  emit("Ping", R"({"k": 3, "do": "discard"})", {"--id", "3"});
  emit("Ping", R"({"k": 1})", {"--id", "4"});
  wait_for_queue({{"done", 2}, {"failed", 1}, {"discarded", 1}});
  emit("Ping", R"({"k": 5, "gate": "closed"})", {"--id", "5"});
  probe().wait_for_runs(4);
  cli_json({"queue", "pause", "work"});
  emit("Ping", R"({"k": 6})", {"--id", "6"});
  emit("Ping", R"({"k": 7})", {"--id", "7"});
  emit("Ping", R"({"k": 8})", {"--id", "8", "--delay", "1h"});

  const auto listener = [&](const std::string& id) {
    return status("Ping", id).at("listeners").at("OnPing");
  };
  EXPECT_EQ(listener("1").at("result"), R"({"order": [7]})"_json);
  EXPECT_EQ(listener("2").at("error"), "没有库存");
  EXPECT_EQ(listener("3").at("state"), "discarded");
  EXPECT_EQ(listener("4").at("duplicate"), true);
  EXPECT_EQ(listener("5").at("state"), "running");
  EXPECT_TRUE(has_fields(listener("7"), {{"state", "waiting"}, {"position", 1}}));
  EXPECT_TRUE(has_fields(listener("8"), {{"state", "delayed"}, {"queue", "work"}, {"paused", true}}));
  EXPECT_EQ(php("var_export($jobdock->status('Ping', 9));"), "NULL");
}

TEST_F(PhpPackage, DoesNotGuessAtTheStatusOfALaterRelease) {
  redis().call({"SET", "{jobdock}:format", "2"});

  EXPECT_TRUE(
      mentions(php("echo thrown(fn () => $jobdock->status('Ping', 1));"), {"UnknownFormat", "upgrade"}));
}

TEST_F(PhpPackage, WorksOnAClusterConnection) {
  const ReservedPort bus;
  const RedisServer node({"--cluster-enabled", "yes", "--cluster-port", std::to_string(bus.number()),
                          "--cluster-announce-ip", "127.0.0.1"});
  node.call({"CLUSTER", "ADDSLOTSRANGE", "0", "16383"});
  wait_until("the Cluster is up", [&] {
    return bool(mentions(node.call({"CLUSTER", "INFO"}), {"state:ok"}));
  });

  EXPECT_EQ(run_php(node, R"(
    $cluster = new RedisCluster(null, [getenv('JOBDOCK_TEST_REDIS')]);
    $jobdock = new Jobdock\Client($cluster);
    $jobdock->emit('Ping', 1);
    $cluster->multi();
    $jobdock->emit('Ping', 2);
    echo json_encode([$cluster->exec(), $jobdock->status('Ping', 1)]);)"),
            "[[2],null]");
}

class PhpOutbox : public PhpPackage, public testing::WithParamInterface<Engine> {};

INSTANTIATE_TEST_SUITE_P(On, PhpOutbox, testing::Values(Engine::mariadb, Engine::sqlite),
                         [](const auto& engine) { return name_of(engine.param); });

TEST_P(PhpOutbox, AnEventFiresOnlyIfItsTransactionCommits) {
  Database& database = start_with_outbox(GetParam());

  php(R"(
    $pdo = pdo(getenv('DATABASE'));
    $outbox = new Jobdock\Outbox($pdo);
    $pdo->beginTransaction();
    $outbox->emit('Ping', 'rolled back');
    $pdo->rollBack();
    $pdo->beginTransaction();
    $outbox->emit('Ping', ["it's" => '😀\\'], id: '订单🧾', traceId: 't');
    $pdo->commit();)",
      {{"DATABASE", database.url()}});

  EXPECT_TRUE(has_fields(probe().wait_for_runs(1).at(0),
                         {{"raw", R"({"it's":"😀\\"})"}, {"event_id", "订单🧾"}, {"trace_id", "t"}}));
  wait_for_queue({{"done", 1}, {"waiting", 0}, {"running", 0}});
}

TEST_P(PhpOutbox, AFailedInsertThrowsInAnyErrorMode) {
  EXPECT_TRUE(mentions(php(R"(
    $pdo = pdo(getenv('DATABASE'));
    $pdo->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_SILENT);
    echo thrown(fn () => (new Jobdock\Outbox($pdo))->emit('Ping', 1));)",
                           {{"DATABASE", use_database(GetParam()).url()}}),
                       {"PDOException", "jobdock_outbox"}));
}

class PhpExamples : public PhpPackage {
 protected:
  // `start` leaves the example's controller in $orders.
  void expect_an_order_to_be_placed_and_paid(const std::string& start) {
    configure_events(R"({"events": {
      "OrderPlaced": {"listeners": {"CreateOrder": {"job": "Tally", "queue": "work"}}},
      "OrderPaid": {"listeners": {"Thank": {"job": "Tally", "queue": "work"}}}}})"_json);
    Database& database = start_with_outbox(Engine::sqlite);
    database.query("CREATE TABLE orders AS SELECT 7 AS id, 'new' AS status");

    const std::string progress =
        php("laravel(sqlite: substr(getenv('DATABASE'), 7)); chdir(getenv('SOURCE'));" + start + R"(
      echo $orders->progress(7)->getContent();
      $orders->place(7);
      while (!str_contains($progress = $orders->progress(7)->getContent(), 'done')) usleep(5000);
      echo $progress;
      $orders->pay(7);)",
            {{"DATABASE", database.url()}, {"SOURCE", source_folder()}});

    EXPECT_EQ(progress, R"({"state":"unknown","ahead":null}{"state":"done","ahead":0})");
    EXPECT_TRUE(same_jobs(probe().wait_for_tally(2), {R"({"order_id":7})", R"({"order_id":7})"}));
    EXPECT_EQ(database.value("SELECT status FROM orders"), "paid");
  }
};

TEST_F(PhpExamples, TheOneForLaravelRunsOnLaravel) {
  expect_an_order_to_be_placed_and_paid(R"(
    foreach (glob('sdk/php/examples/laravel/*.php') as $file) require $file;
    app()->register(App\Providers\JobdockServiceProvider::class);
    $orders = app(App\Http\Controllers\OrderController::class);)");
}

TEST_F(PhpExamples, TheOneForThinkPhpRunsOnStandIns) {
  expect_an_order_to_be_placed_and_paid(R"(
    foreach (['tests/php/thinkphp.php', ...glob('sdk/php/examples/thinkphp/*.php')] as $file) require $file;
    $app = new think\App();
    (new app\service\JobdockService($app))->register();
    $orders = new app\controller\Order($app->make(Jobdock\Client::class));)");
}

}  // namespace
}  // namespace jobdock::test
