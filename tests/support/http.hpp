#pragma once

#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace Poco::Net {
class HTTPClientSession;
}

namespace jobdock::test {

// Received names are in lower case.
using Headers = std::map<std::string, std::string>;

struct HttpRequest {
  std::string method = "GET";
  std::string target = "/";  // the path and query, as sent
  std::string body;
  Headers headers;
};

struct HttpReply {
  int status = 200;
  std::string body;
  Headers headers;

  // The body as JSON. Throws, and shows the reply, if it is none.
  nlohmann::json json() const;
};

std::ostream& operator<<(std::ostream& stream, const HttpReply& reply);

// The server could not be reached, or left without an answer.
class NoHttpReply : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// One connection to `url`, which is "http://127.0.0.1:PORT". For one thread at a time.
class HttpSession {
 public:
  explicit HttpSession(std::string url, bool keep_alive = true);
  ~HttpSession();

  const std::string& url() const { return url_; }
  // Unless the headers say otherwise, a body goes as application/json with its true length. Throws
  // NoHttpReply.
  HttpReply send(const HttpRequest& request);

 private:
  std::string url_;
  std::unique_ptr<Poco::Net::HTTPClientSession> session_;
};

// Sends one request, on a connection of its own.
HttpReply send_http(const std::string& url, const HttpRequest& request);

// Serves HTTP on a free loopback port until it is destroyed, which waits for the requests in progress.
class LoopbackServer {
 public:
  // Called on the server's threads, several at once. If it throws, the connection closes with no reply.
  using Handler = std::function<HttpReply(const HttpRequest&)>;

  // A larger body gets a 413.
  explicit LoopbackServer(Handler handler, size_t largest_body_mib = 64);
  ~LoopbackServer();

  // "http://127.0.0.1:PORT"
  std::string url() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// An HTTP server that records its requests and answers as the test says.
class StandInServer {
 public:
  // It may block, but must return before the server ends.
  using Script = LoopbackServer::Handler;

  // Answers 200 until it is given a script.
  StandInServer();
  ~StandInServer();

  // "http://127.0.0.1:PORT"
  std::string url() const;

  void answer_with(Script script);
  // One reply for each request to come. The last repeats.
  void answer_in_turn(std::vector<HttpReply> replies);

  // All that have arrived, answered or not, oldest first.
  std::vector<HttpRequest> requests() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace jobdock::test
