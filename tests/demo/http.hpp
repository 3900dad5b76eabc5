// Just enough HTTP for the demo: JSON over loopback.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

namespace Poco::Net {
class HTTPClientSession;
}

namespace demo {

struct Request {
  std::string method = "POST";
  std::string path;
  std::string body;
  std::map<std::string, std::string> headers;  // names in lower case

  // Empty if there is none.
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

struct Reply {
  int status = 200;
  nlohmann::json body = nlohmann::json::object();
};

inline Reply problem(int status, const std::string& error) {
  return {status, {{"error", error}}};
}

// The server could not be reached, or left without an answer.
class NoAnswer : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// One connection to `origin`, kept open between requests. For one thread at a time.
class Client {
 public:
  explicit Client(std::string origin);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // Throws NoAnswer.
  Reply send(const Request& request);
  // Returns the body, and throws std::runtime_error unless the answer is 2xx.
  nlohmann::json call(const Request& request);

 private:
  std::string origin_;
  std::unique_ptr<Poco::Net::HTTPClientSession> session_;
};

// Serves on a free loopback port until it is destroyed, which waits for the requests in progress.
class Server {
 public:
  // Called on several threads at once. Bad JSON and std::invalid_argument become a 400, the rest a 503.
  using Route = std::function<Reply(const Request&)>;

  explicit Server(Route route);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // "http://127.0.0.1:PORT"
  std::string origin() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace demo
