#include "upgrade/stored_state.hpp"

#include <gmock/gmock.h>

#include <array>
#include <nlohmann/json.hpp>
#include <regex>
#include <sstream>

#include "support/assertions.hpp"
#include "upgrade/dumps.hpp"

namespace jobdock::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::IsEmpty;
using testing::SizeIs;

// The plugins' versions, by what each is when the release's host dies.
constexpr PluginVersion previous{"shop", "1.0.0"};
constexpr PluginVersion rejected{"shop", "2.0.0"};
constexpr PluginVersion active{"shop", "3.0.0"};
constexpr PluginVersion beside_canary{"spare", "4.0.0"};
constexpr PluginVersion canary{"spare", "5.0.0"};
constexpr std::array versions{previous, rejected, active, beside_canary, canary};

// The records were made with this config, and with the jobs below. Add to them, but change nothing.
constexpr const char* events = R"({
  "events": {
    "Ping": null,
    "DayEnded": {},
    "Paid": {"track": "1h", "listeners": {
      "Receipt": {"job": "Mail", "queue": "work"},
      "Trial": {"job": "Mail", "queue": "trial", "shadow": true},
      "Abroad": {"job": "Mail", "queue": "work", "when": {"abroad": true}}}}
  },
  "queues": {"work": {}, "trial": {}, "paused": {"workers": 1}, "unserved": {}},
  "jobs": {"Charge": {"idempotency": {"key": "{name}"}, "on_failure": {"job": "Refund", "queue": "work"}}},
  "schedules": {"LeapDay": {"cron": "0 0 29 2 *", "event": "DayEnded"}}
})";

// Its number and spacing would not survive being parsed and written again.
constexpr const char* exact_data = R"({"name":  "second", "price": 1.10, "to": "李 \u00e9"})";

}  // namespace

StoredState::StoredState(Engine engine)
    : engine_(engine),
      database_(use_database(engine)),
      plugins_{{"shop", build_folder() / "tests/upgrade/shop.so"}, {"spare", built_plugin("spare")}} {
  configure({{"outbox", true}});
  configure_events(json::parse(events));
  remove(etc() / "plugins/probe.so");
}

void StoredState::fill(const fs::path& program, const fs::path& plugins) {
  program_ = program;
  for (auto& [name, file] : plugins_) file = plugins / file.filename();
  ship(previous);
  ship(beside_canary);
  configure({{"lease", "5s"}});
  Command run_host = command({"run", "--queues", "work,trial,paused"});
  run_host.arguments.front() = program_;
  const Host host(run_host);
  host.wait_for("ready");

  fill_with_ended_jobs();
  fill_lineup();
  fill_with_open_jobs();
  database_.take_down();
  run_release({"enqueue", "Mail", R"({"name": "unarchived", "do": "fail"})", "--queue", "work"});
  wait_until("the failure waits for its row", [&] { return redis().call({"LLEN", "{jobdock}:dead"}) == 1; });
  host.kill();
  database_.bring_back();

  push_to_inbox(R"({"event": "Paid", "id": 2, "data": {"name": "inbox"}})");
  database_.query(R"(INSERT INTO jobdock_outbox (event, data) VALUES ('Paid', '{"name": "outbox"}'))");
  remove(folder() / "probe/runs");
}

void StoredState::fill_with_ended_jobs() {
  run_release({"emit", "Paid", R"({"name": "done", "do": "done", "result": {"sent": true}})", "--id", "1"});
  for (const char* data : {R"({"do": "discard"})", R"({"name": "failed", "do": "fail", "until": "cured"})"}) {
    run_release({"enqueue", "Mail", data, "--queue", "work"});
  }
  for (const char* data : {R"({"name": "charged"})", R"({"name": "undone", "do": "fail"})"}) {
    run_release({"enqueue", "Charge", data, "--queue", "work"});
  }
  // By plain SQL, since today's `failed list` might change the table.
  wait_until_equal(
      "the number of rows", [&] { return database_.value("SELECT COUNT(*) FROM jobdock_failed_jobs"); }, "3");
  wait_for_queue({{"done", 2}, {"discarded", 1}, {"failed", 3}});
  wait_for_queue({{"done", 1}}, "trial");
}

void StoredState::fill_lineup() const {
  ship(rejected);
  run_release({"reload"});
  run_release({"plugin", "rollback", "shop"});
  ship(active);
  run_release({"reload"});
  ship(canary);
  run_release({"reload", "--canary", "10"});
}

void StoredState::fill_with_open_jobs() {
  const auto enqueue_on = [&](const std::string& queue, const std::string& data,
                              const std::string& job = "Mail") {
    run_release({"enqueue", job, data, "--queue", queue});
  };
  enqueue_on("paused", R"({"name": "retried", "gate": "try", "do": ["retry", "done"], "delay_ms": 1})");
  enqueue_on("work", R"({"name": "running", "gate": "upgraded"})");
  wait_until("both run", [&] { return !runs_of("retried").empty() && !runs_of("running").empty(); });
  run_release({"queue", "pause", "paused"});
  probe().open_gate("try");
  wait_for_queue({{"waiting", 1}, {"running", 0}}, "paused");
  enqueue_on("paused", R"({"name": "first"})");
  enqueue_on("paused", exact_data);

  run_release({"enqueue", "Mail", R"({"name": "delayed"})", "--queue", "unserved", "--delay", "1ms"});
  enqueue_on("work", R"({"name": "parked"})", "Probe");
  wait_until("it is parked", [&] { return redis().call({"EXISTS", "{jobdock}:parked:work"}) == 1; });
  run_release({"queue", "scale", "work", "3"});
}

void StoredState::save(const fs::path& record) {
  json hashes;
  for (const PluginVersion version : versions) hashes[version.number] = sha256_of(version);
  write_file(record / "versions.json", hashes.dump(2) + '\n');
  write_file(record / "lineup.json", read_file(folder() / "var/plugins/lineup.json"));
  write_file(record / "tables.sql", dump_tables(database_, engine_));
  // A lease's description names the machine.
  const std::regex machine(R"((\\"name\\":\\")[^\\]*(\\",\\"pid))");
  write_file(record / "redis.txt", std::regex_replace(dump_redis(redis()), machine, "$1shop-1$2"));
}

void StoredState::load(const fs::path& record) {
  std::string lineup = read_file(record / "lineup.json");
  std::string keys = read_file(record / "redis.txt");
  const json hashes = json::parse(read_file(record / "versions.json"));
  for (const PluginVersion version : versions) {
    const std::string sha256 = sha256_of(version);
    for (std::string* text : {&lineup, &keys}) {
      *text = std::regex_replace(*text, std::regex(hashes.at(version.number).get<std::string>()), sha256);
    }
    write_file(folder() / "var/plugins" / (sha256 + ".so"), bytes_of(version));
  }
  write_file(folder() / "var/plugins/lineup.json", lineup);
  ship(active);
  ship(canary);
  load_redis(redis(), keys);
  // Halves these deadlines, so that they have passed even if this machine's clock is behind the record's.
  for (const char* key : {"{jobdock}:leases", "{jobdock}:delayed:unserved"}) {
    redis().call({"ZUNIONSTORE", key, "1", key, "WEIGHTS", "0.5"});
  }
  load_tables(database_, read_file(record / "tables.sql"));
}

void StoredState::expect_all_to_go_on() {
  configure({{"lease", nullptr}});
  for (const char* gate : {"try", "upgraded"}) probe().open_gate(gate);

  const Host& host = start_host();

  expect_open_jobs_to_run();
  expect_ended_jobs_to_be_known();
  expect_lineup_to_hold();
  EXPECT_FALSE(mentions(host.log(), {"is waiting"}));
}

void StoredState::expect_open_jobs_to_run() {
  wait_for_queue({{"done", 5}, {"discarded", 1}, {"failed", 4}, {"running", 0}, {"scaled_to", 3}});
  wait_for_queue({{"done", 3}, {"discarded", 0}}, "trial");
  wait_for_queue({{"done", 1}}, "unserved");
  EXPECT_TRUE(has_fields(queue("paused"), {{"paused", true}, {"waiting", 3}}));
  EXPECT_TRUE(has_fields(runs_of("running").at(0), {{"attempt", 1}}));

  install_plugin("probe");
  ASSERT_TRUE(exits(cli({"reload"}), 0));
  wait_for_queue({{"done", 6}, {"waiting", 0}});

  const size_t before = probe().runs().size();
  ASSERT_TRUE(exits(cli({"queue", "resume", "paused"}), 0));
  const std::vector<json> runs = probe().wait_for_runs(before + 3);
  EXPECT_TRUE(has_fields(runs.at(before), {{"attempt", 2}, {"error", "as told"}}));
  EXPECT_EQ(runs.at(before + 2).at("raw"), exact_data);

  for (const char* name : {"running", "delayed", "parked", "retried", "first", "second"}) {
    EXPECT_THAT(runs_of(name), SizeIs(1)) << name;
  }
  for (const char* name : {"inbox", "outbox"}) {
    const std::vector<json> both = runs_of(name);
    ASSERT_THAT(both, SizeIs(2)) << name;
    EXPECT_NE(both[0].at("shadow"), both[1].at("shadow"));
  }
}

void StoredState::expect_ended_jobs_to_be_known() {
  const json status = cli_json({"status", "Paid", "1"}).at("listeners");
  EXPECT_TRUE(has_fields(status.at("Receipt"), {{"state", "done"}, {"result", {{"sent", true}}}}));
  EXPECT_TRUE(has_fields(status.at("Abroad"), {{"state", "skipped"}}));
  EXPECT_EQ(emit("Paid", R"({"name": "done"})", {"--id", "1"}).at("duplicate"), true);
  enqueue("Charge", R"({"name": "charged"})");
  wait_for_queue({{"done", 7}});
  for (const char* name : {"done", "charged", "undone", "unarchived"}) {
    EXPECT_THAT(runs_of(name), IsEmpty()) << name;
  }

  std::map<std::string, json> rows;
  for (const json& row : wait_for_failed(4)) {
    rows[row.at("job").get<std::string>() + " " + row.at("data").at("name").get<std::string>()] = row;
  }
  EXPECT_TRUE(has_fields(rows["Mail unarchived"], {{"error", "as told"}, {"attempts", 1}}));
  EXPECT_TRUE(has_fields(rows["Charge undone"], {{"compensated", true}, {"dead_letter", false}}));
  EXPECT_TRUE(has_fields(rows["Refund undone"], {{"dead_letter", true}}));
  probe().open_gate("cured");
  EXPECT_TRUE(exits(cli({"failed", "retry", rows["Mail failed"].at("id").dump()}), 0));
  wait_for_queue({{"done", 8}});
  wait_for_failed(3);
}

void StoredState::expect_lineup_to_hold() {
  EXPECT_TRUE(has_fields(plugin_entries("shop").at(0), {{"version", active.number}}));
  EXPECT_TRUE(has_fields(plugin_entries("spare").at(0), {{"version", beside_canary.number}}));
  EXPECT_TRUE(
      has_fields(plugin_entries("spare", "canary").at(0), {{"version", canary.number}, {"percent", 10}}));

  EXPECT_TRUE(exits(cli({"plugin", "rollback", "shop"}), 0));
  ship(rejected);
  EXPECT_TRUE(exits(cli({"reload"}), 0, {"rolled back"}));

  emit("Paid", R"({"name": "last"})");
  wait_until("both of its jobs have run", [&] { return runs_of("last").size() == 2; });
  for (const json& run : runs_of("last")) EXPECT_EQ(run.at("version"), previous.number);
}

void StoredState::run_release(const Arguments& arguments) const {
  Command release = command(arguments);
  release.arguments.front() = program_;
  const Exit exit = run(release);
  if (exit.code == 0) return;
  std::ostringstream message;
  message << "the release's `jobdock " << arguments.front() << "` failed: " << exit;
  throw std::runtime_error(message.str());
}

void StoredState::ship(PluginVersion version) const {
  write_file(etc() / "plugins" / plugins_.at(version.plugin).filename(), bytes_of(version));
}

std::string StoredState::bytes_of(PluginVersion version) const {
  return with_version(read_file(plugins_.at(version.plugin)), version.number);
}

std::string StoredState::sha256_of(PluginVersion version) const {
  const std::string out = run({.arguments = {"sha256sum"}, .input = bytes_of(version)}).out;
  return out.substr(0, out.find(' '));
}

std::vector<json> StoredState::runs_of(const std::string& name) const {
  std::vector<json> runs = probe().runs();
  std::erase_if(runs, [&](const json& run) {
    return json::parse(run.at("raw").get<std::string>()).value("name", "") != name;
  });
  return runs;
}

}  // namespace jobdock::test
