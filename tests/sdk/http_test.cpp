// http.hpp against servers that answer byte by byte as a test says. tests/system/shop_service_test.cpp has
// TLS, secrets and the outcomes under a host.
#include <Poco/Net/ServerSocket.h>
#include <gmock/gmock.h>

#include <atomic>
#include <jobdock/http.hpp>
#include <jobdock/http_testing.hpp>
#include <jobdock/testing.hpp>
#include <random>

#include "support/reserved_port.hpp"
#include "support/wait.hpp"

namespace jobdock::http {
namespace {

using namespace std::chrono_literals;
using Poco::Net::StreamSocket;
using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string empty_reply = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

// Serves one connection after another, each by the next script, and then closes it.
class ScriptedServer {
 public:
  using Script = std::function<void(StreamSocket& client)>;

  explicit ScriptedServer(std::vector<Script> scripts)
      : thread_([this, scripts = std::move(scripts)] {
          for (const Script& script : scripts) {
            try {
              StreamSocket client = listener_.acceptConnection();
              ++accepted;
              client.setNoDelay(true);
              script(client);
            } catch (const Poco::Exception&) {
              // The client has left, or the test is over.
            }
            ++closed;
          }
        }) {}
  ~ScriptedServer() { shutdown(listener_.impl()->sockfd(), SHUT_RDWR); }

  std::string origin() const { return "http://" + listener_.address().toString(); }

  std::atomic<int> accepted = 0;
  std::atomic<int> closed = 0;

 private:
  Poco::Net::ServerSocket listener_{Poco::Net::SocketAddress("127.0.0.1", 0)};
  std::jthread thread_;
};

// Of a request with no body.
void read_head(StreamSocket& client) {
  std::string head;
  for (char byte = 0; !head.ends_with("\r\n\r\n"); head += byte) {
    if (client.receiveBytes(&byte, 1) == 0) throw Poco::IOException();
  }
}

void write(StreamSocket& client, std::string_view bytes) {
  client.sendBytes(bytes.data(), static_cast<int>(bytes.size()), MSG_NOSIGNAL);
}

// An empty reply stands for a request that is read and not answered.
ScriptedServer::Script answering(const std::vector<std::string>& replies) {
  return [replies](StreamSocket& client) {
    for (const std::string& reply : replies) {
      read_head(client);
      write(client, reply);
    }
  };
}

ScriptedServer::Script dripping(const std::string& opening) {
  return [opening](StreamSocket& client) {
    read_head(client);
    for (write(client, opening);; std::this_thread::sleep_for(5ms)) write(client, "a");
  };
}

TEST(HttpClient, KeepsItsConnectionHoweverRepliesAreFramedAndSplit) {
  std::mt19937 random(1);
  std::vector<std::string> bodies;
  std::vector<std::string> replies;
  for (int count = 0; count < 60; ++count) {
    const std::string& body = bodies.emplace_back(random() % 9000 + 1, static_cast<char>('a' + count % 26));
    std::ostringstream reply;
    reply << (count % 5 == 0 ? "HTTP/1.1 103 Early Hints\r\n\r\n" : "") << "HTTP/1.1 200 OK\r\n";
    if (count % 2 == 0) reply << "Content-Length: " << body.size() << "\r\n\r\n" << body;
    if (count % 2 == 1)
      reply << "Transfer-Encoding: chunked\r\n\r\n"
            << std::hex << body.size() << "\r\n"
            << body << "\r\n0\r\n\r\n";
    replies.push_back(reply.str());
  }
  ScriptedServer server({[&](StreamSocket& client) {
    for (std::string_view rest : replies) {
      read_head(client);
      for (size_t size = 0; !rest.empty(); rest.remove_prefix(size))
        write(client, rest.substr(0, size = random() % rest.size() + 1));
    }
  }});
  Client client(server.origin());

  for (const std::string& body : bodies) {
    const Reply reply = client.send({"GET"});
    ASSERT_TRUE(reply.whole && reply.body == body) << reply.body.size() << " of " << body.size();
  }
  EXPECT_EQ(server.accepted, 1);
}

TEST(HttpClient, ConnectsAnewOnceTheServerHasClosedOrSaysThatItWill) {
  ScriptedServer server(
      {answering({empty_reply}), answering({"HTTP/1.0 201 Created\r\n\r\nall"}), answering({empty_reply})});
  Client client(server.origin());

  EXPECT_TRUE(client.send({}).ok());
  test::wait_until("the server has closed", [&] { return server.closed == 1; });
  const Reply unframed = client.send({});
  EXPECT_TRUE(unframed.whole && unframed.body == "all");
  EXPECT_EQ(client.send({}).status, 200);
}

TEST(HttpClient, SendsAgainOnlyARequestThatAKeptConnectionLeftUnread) {
  const auto leaving_one_unread = [](StreamSocket& client) {
    answering({empty_reply})(client);
    client.poll(Poco::Timespan(test::patience.count(), 0), StreamSocket::SELECT_READ);
  };
  ScriptedServer server({leaving_one_unread, answering({empty_reply, ""}), answering({empty_reply})});
  Client client(server.origin());
  client.send({});

  EXPECT_TRUE(client.send({}).ok());
  EXPECT_THAT([&] { client.send({}); }, ThrowsMessage<NoReply>(HasSubstr("closed")));
  EXPECT_EQ(server.accepted, 2);
}

TEST(HttpClient, BytesBeyondAReplyAreNotTakenForTheNext) {
  ScriptedServer server(
      {answering({empty_reply + "HTTP/1.1 500 Stray\r\n\r\n", ""}), answering({empty_reply})});
  Client client(server.origin());
  client.send({});

  EXPECT_EQ(client.send({}).status, 200);
}

TEST(HttpClient, OneDeadlineCoversAHeadThatDrips) {
  ScriptedServer server({dripping("HTTP/1.1 200 OK\r\nA: ")});

  EXPECT_THAT([&] { Client(server.origin(), 200ms).send({}); },
              ThrowsMessage<NoReply>(HasSubstr("timed out after 200 ms")));
}

TEST(HttpClient, ABodyThatIsLateCutShortOrOverTheLimitIsNotWhole) {
  ScriptedServer server(
      {answering({"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nabc"}),
       answering({"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n"}),
       answering({"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\nZZ\r\n"}),
       answering({"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 5\r\n\r\nabcde"}),
       dripping("HTTP/1.1 200 OK\r\n\r\n")});
  Client client(server.origin(), 1h);

  for (const size_t limit : {100, 100, 100, 3}) {
    const Reply reply = client.send({.max_reply_bytes = limit});
    EXPECT_TRUE(!reply.whole && reply.body == "abc") << limit << " " << reply.body;
  }
  const Reply unawaited = client.send({.max_reply_bytes = 0});
  EXPECT_TRUE(unawaited.ok() && !unawaited.whole);
}

TEST(HttpClient, ReadsARefusalThatComesBeforeTheRequestHasEnded) {
  ScriptedServer server({answering({"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n"})});

  EXPECT_EQ(Client(server.origin()).send({.body = std::string(size_t{32} << 20, 'a')}).status, 413);
}

TEST(HttpClient, EndsWhenItIsCancelled) {
  ScriptedServer server({[](StreamSocket& client) {
    while (true) read_head(client);
  }});

  EXPECT_THAT([&] { Client(server.origin(), 1h).send({}, [&] { return server.accepted > 0; }); },
              ThrowsMessage<NoReply>(HasSubstr("cancelled")));
}

TEST(HttpClient, TellsARefusedConnectionFromALostReply) {
  const test::ReservedPort closed;

  EXPECT_THAT([&] { Client("http://" + closed.address()).send({}); },
              ThrowsMessage<NotConnected>(testing::StrEq("Connection refused")));
}

TEST(HttpClient, TextCannotForgeAHeaderOrARequest) {
  const TestServer server;
  Client client(server.url());

  EXPECT_THROW(client.send({.headers = {{"A", "b\r\nC: d"}}}), std::invalid_argument);
  EXPECT_THROW(client.send({"GET / HTTP/1.1\r\n"}), std::invalid_argument);
  client.send({"GET", "/a b\r\nC: d"});
  EXPECT_EQ(server.requests().at(0).target, "/a%20b%0D%0AC:%20d");
}

struct LookUp {
  explicit LookUp(const Context& context) : service("the ERP", context.settings()) {}

  Outcome run(Job& job) {
    const Reply reply = service.send(job, {"GET", job.data()});
    return reply.ok() ? done(reply.body) : service.outcome_of(reply);
  }

  Service service;
};

TEST(HttpService, PutsATargetAfterItsPathAndKeepsItsQuerySecret) {
  TestServer server;
  const jobdock::detail::Plugin<LookUp> plugin("1", "LookUp");
  TestWorker worker("LookUp", nlohmann::json{{"url", server.url() + "/api/?key=s3cret"}}.dump(),
                    *plugin.get());

  server.answer_with(200, "found");
  EXPECT_EQ(worker.run(R"("/orders/7?full=1")").result, "found");
  server.answer_with(403, "bad key s3cret");
  const TestReport refused = worker.run(R"("orders")");

  EXPECT_EQ(server.requests().at(0).target, "/api/orders/7?full=1&key=s3cret");
  EXPECT_EQ(server.requests().at(1).target, "/api/orders?key=s3cret");
  EXPECT_THAT(server.requests().at(0).headers,
              testing::Contains(testing::Pair("Idempotency-Key", "test-job-1")));
  EXPECT_EQ(refused.outcome, "fail");
  EXPECT_EQ(refused.error, "the ERP answered 403: bad *** ***");
}

}  // namespace
}  // namespace jobdock::http
