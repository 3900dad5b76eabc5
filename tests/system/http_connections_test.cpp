// Clients that keep their connections, or are idle or slow.
#include <algorithm>
#include <csignal>
#include <list>
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"
#include "system/http_line.hpp"

namespace jobdock::test {
namespace {

const std::string ping_body = R"({"event": "Ping", "data": {}})";

using Connections = Deployment;

TEST_F(Connections, OneCarriesManyRequestsWhichAreAnsweredInOrder) {
  const Host& host = start_host();
  Line line(host, head("GET", "/healthz"));
  EXPECT_TRUE(mentions(line.read("}\n"), {"200 OK", "alive"}));

  line.send(post_head(ping_body.size()) + ping_body + head("GET", "/nothing") + head("HEAD", "/readyz") +
            head("GET", "/v1/inbox", "Connection: close\r\n"));

  EXPECT_TRUE(mentions(line.read("}\n"), {"202 Accepted", "OnPing"}));
  EXPECT_TRUE(mentions(line.read("}\n"), {"404 Not Found"}));
  EXPECT_TRUE(mentions(line.read("\r\n\r\n"), {"200 OK", "Content-Length: 19"}));
  const std::string last = line.read();
  EXPECT_TRUE(last.starts_with("HTTP/1.1 200") && last.ends_with("{\"depth\":0}\n")) << last;
}

TEST_F(Connections, ABodyIsInvitedAndReadOnlyIfItsRequestIsAllowed) {
  const Host& host = start_host();
  const std::string hidden = post_head(ping_body.size()) + ping_body;
  const std::string expect = "Expect: 100-continue\r\n";

  Line forged(host, post_head(hidden.size(), expect + "Origin: https://shop.example\r\n"));
  EXPECT_TRUE(forged.read("}\n").starts_with("HTTP/1.1 403"));
  forged.send(hidden);
  EXPECT_EQ(forged.read(), "");

  Line allowed(host, post_head(ping_body.size(), expect));
  EXPECT_EQ(allowed.read("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  allowed.send(ping_body);
  EXPECT_TRUE(allowed.read("}\n").starts_with("HTTP/1.1 202"));
  EXPECT_EQ(host.wait_for("event accepted").size(), 1);
}

TEST_F(Connections, TheUrlAndHeadersMayFillTheirLimitInAnyWay) {
  const Host& host = start_host();
  std::string many;
  for (int count = 0; count < 2000; ++count) many += "X-" + std::to_string(count) + ": 1\r\n";
  const auto cookie = [](size_t bytes) { return "Cookie: " + std::string(bytes, 'c') + "\r\n"; };
  const size_t room = (32 << 10) - head("GET", "/healthz", cookie(0)).size();

  for (const std::string& request :
       {head("GET", "/healthz", cookie(9000)), head("GET", "/healthz", cookie(room)),
        head("GET", "/healthz", many), head("GET", "/healthz", std::string(1000, 'N') + ": 1\r\n"),
        head("GET", "/healthz?" + std::string(room, 'q'))}) {
    EXPECT_TRUE(mentions(Line(host, request).read("}\n"), {"200 OK"})) << request.substr(0, 80);
  }
  EXPECT_TRUE(mentions(Line(host, head("GET", "/healthz", cookie(room + 1))).read("}\n"), {"431", "32 KiB"}));
}

TEST_F(Connections, IdleAndSlowOnesCostNoThreadAndOnlyTheSlowAreTimedOut) {
  const Host& host = start_host();
  const size_t threads = host.process().usage().threads;
  std::list<Line> idle;
  std::list<Line> slow;
  for (int count = 0; count < 100; ++count) {
    idle.emplace_back(host);
    slow.emplace_back(host, "GET /healthz HTTP/1.1\r\nHo");
    slow.emplace_back(host, post_head(ping_body.size()) + "{");
  }

  EXPECT_EQ(host.post("/v1/events", ping_body).status, 202);
  EXPECT_LT(host.process().usage().threads, threads + 10);

  for (Line& line : slow) EXPECT_TRUE(mentions(line.read(), {"408", "5s"}));
  for (Line& line : idle) {
    line.send(head("GET", "/healthz"));
    EXPECT_TRUE(mentions(line.read("}\n"), {"alive"}));
  }
}

TEST_F(Connections, WhenDescriptorsRunShortTheOldestGoAndJobsStillRun) {
  Command limited = command({"run"});
  limited.arguments.insert(limited.arguments.begin(), {"prlimit", "--nofile=200"});
  const Host host(limited);
  host.wait_for("ready");
  std::list<Line> idle;
  while (idle.size() < 300) idle.emplace_back(host);

  EXPECT_EQ(host.post("/v1/events", ping_body).status, 202);

  host.wait_for("job done");
  EXPECT_EQ(idle.front().read(), "");
  EXPECT_FALSE(idle.back().has_input());
  EXPECT_TRUE(host.logged("cannot accept an HTTP connection").empty());
}

TEST_F(Connections, WhenBodiesFillTheirMemoryTheLargestAreRefused) {
  const Host& host = start_host();
  const std::string unfinished = post_head(16 << 20) + std::string(15 << 20, ' ');
  std::list<Line> large;
  const auto is_refused = [](Line& line) {
    return line.has_input() && line.read("}\n").starts_with("HTTP/1.1 503");
  };

  // 18 are past the limit. Each is kept from pausing while the others are sent.
  while (!std::ranges::any_of(large, is_refused)) {
    ASSERT_LT(large.size(), 30);
    for (const Line& line : large) line.send(" ");
    large.emplace_back(host, unfinished);
  }

  EXPECT_GE(large.size(), 18);
  EXPECT_EQ(host.post("/v1/events", ping_body).status, 202);
}

TEST_F(Connections, AnAnswerLargerThanTheBuffersWaitsForItsReader) {
  const Host& host = start_host();
  const std::string text(8'000'000, 'x');
  push_to_inbox(text);
  host.wait_for("message refused");
  wait_until("it is a failed row", [&] { return host.get("/v1/failed/1").status == 200; });

  Line line(host, head("GET", "/v1/failed/1", "Connection: close\r\n"));
  wait_until("the answer begins", [&] { return line.has_input(); });

  EXPECT_EQ(host.get("/healthz").status, 200);
  const std::string answer = line.read();
  EXPECT_TRUE(answer.find(text) != std::string::npos && answer.ends_with("}\n")) << answer.size();
}

TEST_F(Connections, OnlyAFewLongListsWaitForTheirReaders) {
  const Host& host = start_host();
  // Their list is longer than a connection's buffers.
  constexpr size_t rows = 80;
  for (size_t row = 0; row < rows; ++row) {
    push_to_inbox(R"({"event": "Pong", "data": ")" + std::string(100'000, 'x') + "\"}");
  }
  wait_for_failed(rows);
  EXPECT_EQ(host.get("/v1/failed").json().size(), rows);

  std::list<Line> deaf;
  while (deaf.size() < 24) deaf.emplace_back(host, head("GET", "/v1/failed"));
  size_t refused = 0;
  for (Line& line : deaf) refused += line.read("\r\n").starts_with("HTTP/1.1 503") ? 1 : 0;

  EXPECT_GT(refused, 0);
  EXPECT_EQ(host.post("/v1/events", ping_body).status, 202);
  EXPECT_TRUE(exits(host.stop(), 0));
}

TEST_F(Connections, AStopRefusesARequestThatIsOnItsWayAndWaitsForNoIdleClient) {
  const Host& host = start_host();
  Line idle(host);
  Line sending(host, post_head(ping_body.size(), "Expect: 100-continue\r\n"));
  sending.read("\r\n\r\n");

  host.process().signal(SIGTERM);

  EXPECT_TRUE(mentions(sending.read(), {"503", "stopping"}));
  EXPECT_EQ(idle.read(), "");
  EXPECT_TRUE(exits(host.process().wait(), 0));
}

}  // namespace
}  // namespace jobdock::test
