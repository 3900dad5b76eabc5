// /metrics, the history, the rates and `jobdock top`.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

// Of the series that is written exactly so, less "jobdock_"; -1 if there is none.
double metric(const std::string& metrics, const std::string& series) {
  const std::string start = "\njobdock_" + series + " ";
  const size_t at = metrics.find(start);
  return at == std::string::npos ? -1 : std::stod(metrics.substr(at + start.size(), 40));
}

Words metric_names_in(const std::string& text) {
  Words names;
  for (size_t at = 0; (at = text.find("jobdock_", at)) != std::string::npos; at += names.back().size()) {
    names.push_back(text.substr(at, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at) - at));
  }
  return names;
}

json named(const json& entries, const std::string& name) {
  for (const json& entry : entries) {
    if (entry.at("name") == name) return entry;
  }
  return json::object();
}

double highest(const json& values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double most, const json& value) { return std::max(most, value.get<double>()); });
}

class Monitoring : public Deployment {
 protected:
  // Jobs that come before the first sample count in no rate.
  const Host& start_sampled_host() {
    const Host& host = start_host();
    wait_until("the host has sampled", [&] { return !host.get("/v1/history").json().at("times").empty(); });
    return host;
  }
};

TEST_F(Monitoring, MetricsCountEachOutcomeAndPassPromtool) {
  const std::string odd = R"(通知 "a\b")";
  configure_events({{"queues", {{odd, json::object()}}}});
  configure_events(R"({"jobs": {"Probe": {"tries": 2, "backoff": "1ms"}},
                       "alerts": {"channels": {"off": {"url": ""}}, "rules": {"Deep": {"depth": 9}}}})"_json);
  const Host& host = start_host();
  const std::string probe = R"(attempts_total{queue="work",job_name="Probe",outcome=)";
  EXPECT_EQ(metric(host.get("/metrics").body, probe + R"("done"})"), 0);

  emit("Ping", "{}");
  enqueue_all("Probe", {"{}", R"({"do": "discard"})", R"({"do": "retry"})", R"({"do": ["abort", "done"]})",
                        R"({"do": "postpone", "delay_ms": 3600000})"});
  enqueue_all("Tally", numbers(3), {"--queue", odd});
  wait_for_queue({{"done", 3}, {"discarded", 1}, {"failed", 1}, {"delayed", 1}, {"running", 0}});
  wait_for_queue({{"done", 3}}, odd);

  const HttpReply reply = host.get("/metrics");
  const std::string& metrics = reply.body;
  EXPECT_EQ(reply.headers.at("content-type"), "text/plain; version=0.0.4; charset=utf-8");
  EXPECT_TRUE(exits(run({.arguments = {"promtool", "check", "metrics"}, .input = metrics}), 0));
  EXPECT_EQ(metric(metrics, probe + R"("done"})"), 3);
  EXPECT_EQ(metric(metrics, probe + R"("discarded"})"), 1);
  EXPECT_EQ(metric(metrics, probe + R"("retried"})"), 2);
  EXPECT_EQ(metric(metrics, probe + R"("postponed"})"), 1);
  EXPECT_EQ(metric(metrics, probe + R"("failed"})"), 1);
  EXPECT_EQ(metric(metrics, R"(job_wait_seconds_count{queue="work",job_name="Probe"})"), 8);
  EXPECT_EQ(metric(metrics, R"(job_run_seconds_count{queue="通知 \"a\\b\"",job_name="Tally"})"), 3);
  EXPECT_EQ(metric(metrics, R"(queue_ended_total{queue="work",outcome="failed"})"), 1);
  EXPECT_EQ(metric(metrics, R"(queue_jobs{queue="work",state="delayed"})"), 1);
  EXPECT_EQ(metric(metrics, R"(queue_depth{queue="work"})"), 0);
  EXPECT_GE(metric(metrics, R"(worker_crashes_total{plugin="probe"})"), 1);

  const std::filesystem::path rules = source_folder() / "docs/prometheus-rules.yml";
  EXPECT_TRUE(exits(run({{"promtool", "check", "rules", rules}}), 0));
  for (const std::string& name : metric_names_in(read_file(rules))) {
    EXPECT_NE(metrics.find("\n" + name), std::string::npos) << name;
  }
  const std::string manual = read_file(source_folder() / "docs/guides/monitoring.md");
  for (const std::string& line : lines_of(metrics)) {
    if (!line.starts_with("# TYPE")) continue;
    EXPECT_TRUE(mentions(manual, metric_names_in(line)));
  }
}

TEST_F(Monitoring, AHandlersOwnFiguresAreServedUpToABoundThatItsNextBuildGetsAnew) {
  install_plugin("echo");
  const Host& host = start_host();
  const std::string job = R"({queue="work",job_name="Measure")";
  auto run_job = [&, done = 0](const json& names) mutable {
    enqueue("Measure", names.dump());
    wait_for_queue({{"done", ++done}});
    return host.get("/metrics").body;
  };

  std::string metrics = run_job({"sent", "sent", R"(短信 "a")", "a\nb"});
  EXPECT_TRUE(exits(run({.arguments = {"promtool", "check", "metrics"}, .input = metrics}), 0));
  EXPECT_EQ(metric(metrics, "handler_count_total" + job + R"(,name="sent"})"), 4);
  EXPECT_EQ(metric(metrics, "handler_count_total" + job + R"(,name="短信 \"a\""})"), 2);
  EXPECT_EQ(metric(metrics, "handler_time_seconds_bucket" + job + R"(,name="sent",le="0.01"})"), 0);
  EXPECT_EQ(metric(metrics, "handler_time_seconds_bucket" + job + R"(,name="sent",le="0.025"})"), 2);
  host.wait_for_words({"dropped", "control character"});

  metrics = run_job(numbers(150));
  EXPECT_EQ(metric(metrics, "handler_count_total" + job + R"(,name="98"})"), 2);
  EXPECT_FALSE(mentions(metrics, {R"(name="99")"}));
  EXPECT_EQ(metric(metrics, "handler_dropped_total" + job + "}"), 2 * 52);
  host.wait_for_words({"too many", R"("name":"99")"});

  write_file(etc() / "plugins/echo.so", read_file(built_plugin("echo")) + "another build");
  cli_json({"reload"});
  EXPECT_EQ(metric(run_job({"mended"}), "handler_count_total" + job + R"(,name="mended"})"), 2);
}

TEST_F(Monitoring, HistogramsTellWaitingFromRunning) {
  const Host& host = start_host();
  const auto metrics = [&] { return host.get("/metrics").body; };
  const std::string labels = R"({queue="work",job_name="Probe")";
  cli_json({"queue", "pause", "work"});
  const int64_t began_ms = steady_ms();
  enqueue("Probe", R"({"gate": "go"})", {"--delay", "1ms"});
  wait_until("the job has waited",
             [&] { return metric(metrics(), R"(queue_oldest_wait_seconds{queue="work"})") > 1.2; });
  EXPECT_EQ(metric(metrics(), R"(queue_depth{queue="work"})"), 1);

  cli_json({"queue", "resume", "work"});
  const int64_t started_ms = probe().wait_for_runs(1).at(0).at("steady_ms");
  wait_until("the job has run for a while", [&] { return steady_ms() > started_ms + 300; });
  probe().open_gate("go");
  wait_for_queue({{"done", 1}});

  const std::string text = metrics();
  EXPECT_EQ(metric(text, "job_wait_seconds_bucket" + labels + R"(,le="0.5"})"), 0);
  EXPECT_EQ(metric(text, "job_wait_seconds_bucket" + labels + R"(,le="120"})"), 1);
  EXPECT_EQ(metric(text, "job_run_seconds_bucket" + labels + R"(,le="0.25"})"), 0);
  EXPECT_EQ(metric(text, "job_run_seconds_bucket" + labels + R"(,le="+Inf"})"), 1);
  EXPECT_LE(metric(text, "job_wait_seconds_sum" + labels + "}") * 1000, started_ms - began_ms + 5);
  EXPECT_LE(metric(text, "job_run_seconds_sum" + labels + "}") * 1000, steady_ms() - began_ms - 1190);
}

TEST_F(Monitoring, MetricsNeedAViewerAndOutliveRedis) {
  configure({{"http", {{"tokens", {{"viewer", "viewer-token-0123"}, {"producer", "producer-token-0123"}}}}}});
  const Host& host = start_host();
  for (const std::string route : {"/metrics", "/v1/history", "/v1/rates", "/v1/alerts"}) {
    EXPECT_TRUE(is_problem(host.get(route, {{"Authorization", "Bearer producer-token-0123"}}), 403));
  }

  redis().stop();

  const HttpReply reply = host.get("/metrics", {{"Authorization", "Bearer viewer-token-0123"}});
  EXPECT_EQ(reply.status, 200);
  EXPECT_EQ(metric(reply.body, "redis_up"), 0);
  EXPECT_EQ(metric(reply.body, R"(queue_depth{queue="work"})"), -1);
}

TEST_F(Monitoring, RatesCoverEveryHostByQueueJobAndListener) {
  configure_events(R"({"queues": {"side": {}},
    "events": {"Ping": {"listeners": {"Count": {"job": "Tally", "queue": "side"}}}}})"_json);
  const Host& asked = start_host({"--queues", "work"});
  start_host({"--queues", "side"});

  json rates;
  wait_until("the rates show the traffic", [&] {
    push_to_inbox(R"({"event": "Ping", "data": {"do": "fail"}})");
    rates = asked.get("/v1/rates").json();
    return rates.at("listeners").size() == 2 && rates.at("inbox").at("rate_in") > 0 &&
           std::ranges::all_of(rates.at("queues"),
                               [](const json& queue) { return queue.at("rate_out") > 0; });
  });

  EXPECT_EQ(rates.at("hosts"), 2);
  const json work = named(rates.at("queues"), "work");
  EXPECT_GT(work.at("rate_in"), 0);
  EXPECT_EQ(work.at("failure_rate"), 1);
  EXPECT_TRUE(has_fields(work.at("jobs").at(0), {{"name", "Probe"}, {"failure_rate", 1}}));
  const json count = named(rates.at("listeners"), "Count");
  EXPECT_TRUE(
      has_fields(count, {{"event", "Ping"}, {"queue", "side"}, {"job", "Tally"}, {"failure_rate", 0}}));
  EXPECT_GT(count.at("rate"), 0);
}

TEST_F(Monitoring, TheHistoryHasEachSpanAndOutlivesItsHost) {
  configure_events({{"queues", {{"idle", json::object()}}}});
  const Host& first = start_sampled_host();
  cli_json({"queue", "pause", "work"});
  enqueue_all("Tally", numbers(40));
  const auto column = [](const Host& host, const std::string& query, const std::string& name) {
    return named(host.get("/v1/history" + query).json().at("queues"), "work").at(name);
  };
  wait_until_equal(
      "the highest depth", [&] { return highest(column(first, "", "depth")); }, 40);
  first.stop();
  cli_json({"queue", "resume", "work"});

  const Host& second = start_host();

  for (const auto& [span, step_ms] : {std::pair{"hour", 5000}, {"day", 120'000}, {"week", 900'000}}) {
    const json history = second.get(std::string("/v1/history?span=") + span).json();
    EXPECT_TRUE(has_fields(history, {{"span", span}, {"step_ms", step_ms}}));
    EXPECT_EQ(highest(named(history.at("queues"), "work").at("depth")), 40) << span;
    EXPECT_EQ(named(history.at("queues"), "idle").at("depth"),
              json(std::vector<int>(history.at("times").size(), 0)));
  }
  const json last = second.get("/v1/history").json().at("times").back();
  const json recent = second.get("/v1/history?queue=work&since_ms=" + last.dump()).json();
  EXPECT_EQ(recent.at("times").front(), last);
  EXPECT_EQ(recent.at("queues").size(), 1);
  EXPECT_TRUE(is_problem(second.get("/v1/history?span=dya"), 422, {"dya", "day"}));
  EXPECT_TRUE(is_problem(second.get("/v1/history?queue=wrok"), 422, {"wrok", "work"}));
  for (const json& key : redis().call({"KEYS", "*:history:*"}))
    EXPECT_GT(redis().call({"PTTL", key}), 0) << key;
}

TEST_F(Monitoring, AStoredPointOfTheHistoryKeepsItsMeaning) {
  const int64_t time_ms = (std::stoll(redis().call({"TIME"}).at(0).get<std::string>()) / 5 - 100) * 5000;
  const auto store = [&](const std::string& queue, const std::vector<int64_t>& fields) {
    std::string bytes;
    for (const int64_t field : fields) {
      for (int shift = 0; shift < 48; shift += 8) bytes += static_cast<char>(field >> shift);
    }
    redis().call({"RPUSH", "{jobdock}:history:hour:" + queue, bytes});
  };
  store("", {time_ms, 7, 0, 4000, 8, 4, 0, 1});
  store("work", {time_ms, 300, 2500, 0, 100, 60, 20, 4});

  const json history = start_host().get("/v1/history").json();

  EXPECT_EQ(history.at("times").at(0), time_ms);
  EXPECT_EQ(history.at("inbox").at("depth").at(0), 7);
  json first = json::object();
  for (const auto& column : history.at("queues").at(0).items()) {
    if (column.value().is_array()) first[column.key()] = column.value().at(0);
  }
  EXPECT_EQ(first,
            R"({"depth": 300, "oldest_ms": 2500, "rate_in": 25, "rate_out": 15, "failure_rate": 0.3})"_json);
}

TEST_F(Monitoring, TopShowsQueuesJobsAndAlertsOnceInAPipeAndLiveOnATerminal) {
  configure_events(R"({"queues": {"side": {}}, "alerts": {"rules": {"Deep": {"depth": 12}}}})"_json);
  enqueue_all("Tally", numbers(12), {"--queue", "side"});
  EXPECT_TRUE(exits(cli({"top"}), 0, {"0 hosts", "side", "12", "no host"}));
  start_host({"--queues", "work"});

  wait_until("top shows the job and the alert", [&] {
    enqueue("Probe", "{}");
    return static_cast<bool>(exits(cli({"top"}), 0, {"1 host", "ALERT Deep", "Probe"}));
  });
  EXPECT_TRUE(
      has_fields(named(cli_json({"top"}).at("queues"), "side"), {{"depth", 12}, {"drain_ms", nullptr}}));

  const Arguments top = command({"top"}).arguments;
  std::string line = "exec";
  for (const std::string& word : top) line += " '" + word + "'";
  const ChildProcess terminal({{"script", "--quiet", "--command", line, "/dev/null"}});
  wait_until("top has drawn", [&] {
    return static_cast<bool>(mentions(terminal.out(), {"\x1b[H", "side"}));
  });
  cli_json({"queue", "pause", "side"});
  wait_until("top has drawn anew", [&] { return static_cast<bool>(mentions(terminal.out(), {"paused"})); });
}

}  // namespace
}  // namespace jobdock::test
