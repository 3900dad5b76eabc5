#include "demo/http.hpp"

#include <Poco/Net/HTTPClientSession.h>
#include <Poco/Net/HTTPRequestHandler.h>
#include <Poco/Net/HTTPServer.h>
#include <Poco/Net/HTTPServerRequest.h>
#include <Poco/Net/HTTPServerResponse.h>
#include <Poco/String.h>
#include <Poco/ThreadPool.h>
#include <Poco/URI.h>

namespace demo {
namespace {

namespace net = Poco::Net;

// Each open connection holds one.
constexpr int server_threads = 256;
constexpr int64_t largest_body_bytes = 1 << 20;

std::string read_all(std::istream& stream) {
  return {std::istreambuf_iterator<char>(stream), {}};
}

class Exchange : public net::HTTPRequestHandler {
 public:
  explicit Exchange(const Server::Route& route) : route_(&route) {}

  void handleRequest(net::HTTPServerRequest& request, net::HTTPServerResponse& response) override {
    const Reply reply = answer(request);
    const std::string body = reply.body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
    response.setStatusAndReason(static_cast<net::HTTPResponse::HTTPStatus>(reply.status));
    // A body that was left unread would pass for the next request.
    if (reply.status == 413 || request.getChunkedTransferEncoding()) response.setKeepAlive(false);
    response.setContentType("application/json");
    response.sendBuffer(body.data(), body.size());
  }

 private:
  Reply answer(net::HTTPServerRequest& received) const {
    try {
      if (received.getContentLength64() > largest_body_bytes) return problem(413, "the body is over 1 MiB");
      Request request{.method = received.getMethod(), .path = received.getURI()};
      if (received.hasContentLength()) request.body = read_all(received.stream());
      for (const auto& [name, value] : received) request.headers[Poco::toLower(name)] = value;
      return (*route_)(request);
    } catch (const nlohmann::json::exception& error) {
      return problem(400, error.what());
    } catch (const std::invalid_argument& error) {
      return problem(400, error.what());
    } catch (const std::exception& error) {
      return problem(503, error.what());
    }
  }

  const Server::Route* route_;
};

class ExchangeFactory : public net::HTTPRequestHandlerFactory {
 public:
  explicit ExchangeFactory(Server::Route route) : route_(std::move(route)) {}

  net::HTTPRequestHandler* createRequestHandler(const net::HTTPServerRequest& /*request*/) override {
    return new Exchange(route_);
  }

 private:
  Server::Route route_;
};

net::ServerSocket listen_on_free_port() {
  net::ServerSocket socket;
  socket.bind(net::SocketAddress("127.0.0.1", 0), false, false);
  socket.listen(server_threads);
  return socket;
}

net::HTTPServerParams::Ptr server_params() {
  net::HTTPServerParams::Ptr params = new net::HTTPServerParams;
  params->setMaxQueued(server_threads);
  return params;
}

}  // namespace

Client::Client(std::string origin) : origin_(std::move(origin)) {
  const Poco::URI uri(origin_);
  session_ = std::make_unique<net::HTTPClientSession>(uri.getHost(), uri.getPort());
  session_->setKeepAlive(true);
}

Client::~Client() = default;

Reply Client::send(const Request& request) try {
  net::HTTPRequest head(request.method, request.path, net::HTTPMessage::HTTP_1_1);
  head.setContentLength(static_cast<std::streamsize>(request.body.size()));
  session_->sendRequest(head) << request.body;

  net::HTTPResponse response;
  const auto body = nlohmann::json::parse(read_all(session_->receiveResponse(response)), nullptr, false);
  if (body.is_discarded()) throw Poco::IOException("the answer was cut short");
  return {response.getStatus(), body};
} catch (const Poco::Exception& error) {
  throw NoAnswer(request.method + " " + origin_ + request.path + ": " + error.displayText());
}

nlohmann::json Client::call(const Request& request) {
  Reply reply = send(request);
  if (reply.status / 100 != 2) {
    throw std::runtime_error(request.method + " " + origin_ + request.path + " answered " +
                             std::to_string(reply.status) + ": " + reply.body.dump());
  }
  return std::move(reply.body);
}

struct Server::State {
  explicit State(Route route)
      : server(new ExchangeFactory(std::move(route)), threads, listen_on_free_port(), server_params()) {}

  Poco::ThreadPool threads{2, server_threads};
  net::HTTPServer server;
};

Server::Server(Route route) : state_(std::make_unique<State>(std::move(route))) {
  state_->server.start();
}

Server::~Server() {
  state_->server.stopAll(true);
  state_->threads.joinAll();
}

std::string Server::origin() const {
  return "http://127.0.0.1:" + std::to_string(state_->server.port());
}

}  // namespace demo
