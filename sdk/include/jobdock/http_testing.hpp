// Stands in for the service that a handler calls, in its unit test. Header only, C++17. Link with
// jobdock::http.
#pragma once

#include <Poco/Net/HTTPRequestHandler.h>
#include <Poco/Net/HTTPServer.h>
#include <Poco/Net/HTTPServerRequest.h>
#include <Poco/Net/HTTPServerResponse.h>
#include <Poco/StreamCopier.h>
#include <Poco/ThreadPool.h>

#include <jobdock/http_client.hpp>
#include <mutex>

namespace jobdock::http {

// A server on a free loopback port. It answers 200 until it is told otherwise. Thread-safe.
class TestServer {
 public:
  TestServer() { server_.start(); }
  TestServer(const TestServer&) = delete;
  TestServer& operator=(const TestServer&) = delete;
  ~TestServer() {
    server_.stopAll(true);
    threads_.joinAll();
  }

  std::string url() const { return "http://127.0.0.1:" + std::to_string(server_.port()); }

  void answer_with(int status, std::string body = "", std::map<std::string, std::string> headers = {}) {
    const std::lock_guard lock(mutex_);
    status_ = status;
    body_ = std::move(body);
    headers_ = std::move(headers);
  }

  // Oldest first.
  std::vector<Request> requests() const {
    const std::lock_guard lock(mutex_);
    return requests_;
  }

 private:
  struct Handler : Poco::Net::HTTPRequestHandler {
    explicit Handler(TestServer& owner) : server(owner) {}

    void handleRequest(Poco::Net::HTTPServerRequest& received,
                       Poco::Net::HTTPServerResponse& response) override {
      Request request{received.getMethod(), received.getURI(), {received.begin(), received.end()}};
      Poco::StreamCopier::copyToString(received.stream(), request.body);
      const std::lock_guard lock(server.mutex_);
      server.requests_.push_back(std::move(request));
      response.setStatusAndReason(static_cast<Poco::Net::HTTPResponse::HTTPStatus>(server.status_));
      for (const auto& [name, value] : server.headers_) response.set(name, value);
      response.sendBuffer(server.body_.data(), server.body_.size());
    }

    TestServer& server;
  };

  struct Factory : Poco::Net::HTTPRequestHandlerFactory {
    explicit Factory(TestServer& owner) : server(owner) {}

    Poco::Net::HTTPRequestHandler* createRequestHandler(
        const Poco::Net::HTTPServerRequest& /*request*/) override {
      return new Handler(server);
    }

    TestServer& server;
  };

  mutable std::mutex mutex_;
  int status_ = 200;
  std::string body_;
  std::map<std::string, std::string> headers_;
  std::vector<Request> requests_;
  Poco::ThreadPool threads_{1, 64};
  Poco::Net::HTTPServer server_{new Factory(*this), threads_,
                                Poco::Net::ServerSocket(Poco::Net::SocketAddress("127.0.0.1", 0)),
                                new Poco::Net::HTTPServerParams};
};

}  // namespace jobdock::http
