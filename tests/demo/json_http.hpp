// JSON over the support library's HTTP client and server.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

#include "support/http.hpp"

namespace demo {

namespace test = jobdock::test;
using test::HttpRequest;

struct JsonReply {
  int status = 200;
  nlohmann::json body = nlohmann::json::object();
};

inline JsonReply problem(int status, const std::string& error) {
  return {status, {{"error", error}}};
}

// One connection, kept open between requests. For one thread at a time.
class JsonClient {
 public:
  explicit JsonClient(std::string url) : session_(std::move(url)) {}

  // Throws test::NoHttpReply.
  JsonReply send(const HttpRequest& request) {
    const test::HttpReply reply = session_.send(request);
    nlohmann::json body = nlohmann::json::parse(reply.body, nullptr, false);
    if (body.is_discarded()) throw test::NoHttpReply(describe(request) + ": the answer was cut short");
    return {reply.status, std::move(body)};
  }

  // Returns the body, and throws std::runtime_error unless the answer is 2xx.
  nlohmann::json call(const HttpRequest& request) {
    JsonReply reply = send(request);
    if (reply.status / 100 == 2) return std::move(reply.body);
    throw std::runtime_error(describe(request) + " answered " + std::to_string(reply.status) + ": " +
                             reply.body.dump());
  }

 private:
  std::string describe(const HttpRequest& request) const {
    return request.method + " " + session_.url() + request.target;
  }

  test::HttpSession session_;
};

class JsonServer : public test::LoopbackServer {
 public:
  // Called on several threads at once. Bad JSON and std::invalid_argument become a 400, the rest a 503.
  using Route = std::function<JsonReply(const HttpRequest&)>;

  explicit JsonServer(const Route& route)
      : LoopbackServer([route](const HttpRequest& request) { return encode(answer(route, request)); },
                       /*largest_body_mib=*/1) {}

 private:
  static JsonReply answer(const Route& route, const HttpRequest& request) {
    try {
      return route(request);
    } catch (const nlohmann::json::exception& error) {
      return problem(400, error.what());
    } catch (const std::invalid_argument& error) {
      return problem(400, error.what());
    } catch (const std::exception& error) {
      return problem(503, error.what());
    }
  }

  static test::HttpReply encode(const JsonReply& reply) {
    return {reply.status,
            reply.body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n",
            {{"Content-Type", "application/json"}}};
  }
};

}  // namespace demo
