#include "support/http.hpp"

#include <Poco/Net/HTTPClientSession.h>
#include <Poco/Net/HTTPRequestHandler.h>
#include <Poco/Net/HTTPRequestHandlerFactory.h>
#include <Poco/Net/HTTPServer.h>
#include <Poco/Net/HTTPServerRequest.h>
#include <Poco/Net/HTTPServerResponse.h>
#include <Poco/StreamCopier.h>
#include <Poco/String.h>
#include <Poco/ThreadPool.h>
#include <Poco/URI.h>

#include <array>
#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>

#include "support/wait.hpp"

namespace jobdock::test {
namespace {

namespace net = Poco::Net;

// Each open connection holds one.
constexpr int server_threads = 256;

Headers headers_of(const net::MessageHeader& message) {
  Headers headers;
  for (const auto& [name, value] : message) headers[Poco::toLower(name)] = value;
  return headers;
}

// Nothing if it is over the limit. Poco would read a POST that has no length until its connection closes.
std::optional<std::string> read_body(net::HTTPServerRequest& request, size_t largest_bytes) {
  if (request.getContentLength64() > static_cast<int64_t>(largest_bytes)) return std::nullopt;
  std::string body;
  if (!request.hasContentLength() && !request.getChunkedTransferEncoding()) return body;
  std::array<char, 4096> block{};
  while (request.stream().read(block.data(), block.size()).gcount() > 0) {
    body.append(block.data(), request.stream().gcount());
    if (body.size() > largest_bytes) return std::nullopt;
  }
  return body;
}

class HandlerAdapter final : public net::HTTPRequestHandler {
 public:
  HandlerAdapter(const LoopbackServer::Handler& handler, size_t largest_body_mib)
      : handler_(&handler), largest_body_mib_(largest_body_mib) {}

  void handleRequest(net::HTTPServerRequest& request, net::HTTPServerResponse& response) override {
    HttpReply reply;
    if (std::optional<std::string> body = read_body(request, largest_body_mib_ << 20)) {
      reply = (*handler_)({request.getMethod(), request.getURI(), std::move(*body), headers_of(request)});
    } else {
      reply = {413,
               R"({"error":"the body is over )" + std::to_string(largest_body_mib_) + " MiB\"}\n",
               {{"content-type", "application/json"}}};
      response.setKeepAlive(false);  // the unread body would pass for the next request
    }
    response.setStatusAndReason(static_cast<net::HTTPResponse::HTTPStatus>(reply.status));
    for (const auto& [name, value] : reply.headers) response.set(name, value);
    response.sendBuffer(reply.body.data(), reply.body.size());
  }

 private:
  const LoopbackServer::Handler* handler_;
  size_t largest_body_mib_;
};

class AdapterFactory final : public net::HTTPRequestHandlerFactory {
 public:
  AdapterFactory(LoopbackServer::Handler handler, size_t largest_body_mib)
      : handler_(std::move(handler)), largest_body_mib_(largest_body_mib) {}

  net::HTTPRequestHandler* createRequestHandler(const net::HTTPServerRequest& /*request*/) override {
    return new HandlerAdapter(handler_, largest_body_mib_);
  }

 private:
  LoopbackServer::Handler handler_;
  size_t largest_body_mib_;
};

net::ServerSocket listen_on_free_port() {
  net::ServerSocket socket;
  socket.bind(net::SocketAddress("127.0.0.1:0"), false, false);
  socket.listen(server_threads);
  return socket;
}

net::HTTPServerParams::Ptr server_params() {
  net::HTTPServerParams::Ptr params = new net::HTTPServerParams;
  params->setMaxQueued(server_threads);
  return params;
}

}  // namespace

nlohmann::json HttpReply::json() const {
  nlohmann::json value = nlohmann::json::parse(body, nullptr, false);
  if (value.is_discarded())
    throw std::runtime_error("no JSON in HTTP " + std::to_string(status) + ": " + body);
  return value;
}

std::ostream& operator<<(std::ostream& stream, const HttpReply& reply) {
  return stream << "HTTP " << reply.status << ": " << reply.body.substr(0, 4000);
}

HttpSession::HttpSession(std::string url, bool keep_alive) : url_(std::move(url)) {
  const Poco::URI server(url_);
  session_ = std::make_unique<net::HTTPClientSession>(server.getHost(), server.getPort());
  session_->setTimeout(Poco::Timespan(patience.count(), 0));
  session_->setKeepAlive(keep_alive);
}

HttpSession::~HttpSession() = default;

HttpReply HttpSession::send(const HttpRequest& request) {
  net::HTTPRequest head(request.method, request.target, net::HTTPMessage::HTTP_1_1);
  if (request.method != "GET") head.setContentLength64(static_cast<Poco::Int64>(request.body.size()));
  if (!request.body.empty()) head.setContentType("application/json");
  for (const auto& [name, value] : request.headers) head.set(name, value);
  try {
    session_->sendRequest(head) << request.body;
    net::HTTPResponse response;
    std::string body;
    Poco::StreamCopier::copyToString(session_->receiveResponse(response), body);
    return {response.getStatus(), std::move(body), headers_of(response)};
  } catch (const Poco::Exception& error) {
    throw NoHttpReply(request.method + " " + url_ + request.target + ": " + error.displayText());
  }
}

HttpReply send_http(const std::string& url, const HttpRequest& request) {
  return HttpSession(url, /*keep_alive=*/false).send(request);
}

struct LoopbackServer::State {
  explicit State(const net::HTTPRequestHandlerFactory::Ptr& factory)
      : server(factory, threads, listen_on_free_port(), server_params()) {}

  Poco::ThreadPool threads{1, server_threads};
  net::HTTPServer server;
};

LoopbackServer::LoopbackServer(Handler handler, size_t largest_body_mib)
    : state_(std::make_unique<State>(new AdapterFactory(std::move(handler), largest_body_mib))) {
  state_->server.start();
}

LoopbackServer::~LoopbackServer() {
  state_->server.stopAll(true);
  state_->threads.joinAll();
}

std::string LoopbackServer::url() const {
  return "http://127.0.0.1:" + std::to_string(state_->server.port());
}

struct StandInServer::State {
  HttpReply answer(const HttpRequest& request) {
    std::unique_lock lock(mutex);
    requests.push_back(request);
    const Script current = script;
    lock.unlock();
    return current(request);
  }

  std::mutex mutex;
  Script script = [](const HttpRequest&) { return HttpReply{}; };
  std::vector<HttpRequest> requests;
  LoopbackServer server{[this](const HttpRequest& request) { return answer(request); }};
};

StandInServer::StandInServer() : state_(std::make_unique<State>()) {}

StandInServer::~StandInServer() = default;

std::string StandInServer::url() const {
  return state_->server.url();
}

void StandInServer::answer_with(Script script) {
  const std::lock_guard lock(state_->mutex);
  state_->script = std::move(script);
}

void StandInServer::answer_in_turn(std::vector<HttpReply> replies) {
  answer_with([replies = std::move(replies), turn = std::make_shared<std::atomic<size_t>>()](
                  const HttpRequest&) { return replies.at(std::min((*turn)++, replies.size() - 1)); });
}

std::vector<HttpRequest> StandInServer::requests() const {
  const std::lock_guard lock(state_->mutex);
  return state_->requests;
}

}  // namespace jobdock::test
