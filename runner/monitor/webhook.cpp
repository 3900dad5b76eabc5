#include "monitor/webhook.hpp"

#include <Poco/Net/Context.h>
#include <Poco/Net/HTTPClientSession.h>
#include <Poco/Net/HTTPRequest.h>
#include <Poco/Net/HTTPResponse.h>
#include <Poco/Net/SSLException.h>
#include <Poco/Net/SecureStreamSocket.h>
#include <Poco/URI.h>
#include <fcntl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <algorithm>

#include "model/text.hpp"
#include "system/descriptor.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {
namespace {

namespace net = Poco::Net;

constexpr Millis reply_limit = std::chrono::seconds(10);
constexpr size_t max_reply_bytes = 4096;

net::Context::Ptr trusting_only(const std::string& host) {
  net::Context::Params params;
  params.loadDefaultCAs = true;
  params.cipherList = "DEFAULT";
  net::Context::Ptr context = new net::Context(net::Context::TLS_CLIENT_USE, params);
  context->requireMinimumProtocol(net::Context::PROTO_TLSV1_2);
  // OpenSSL checks the name, within the handshake. Poco's own check lets any local host pass.
  context->enableExtendedCertificateVerification(false);
  SSL_CTX_set_verify(context->sslContext(), SSL_VERIFY_PEER, nullptr);
  X509_VERIFY_PARAM* expected = SSL_CTX_get0_param(context->sslContext());
  if (X509_VERIFY_PARAM_set1_ip_asc(expected, host.c_str()) != 1 &&
      X509_VERIFY_PARAM_set1_host(expected, host.data(), host.size()) != 1) {
    throw Undelivered("the URL's host is no valid name");
  }
  return context;
}

WebhookReply converse(const net::StreamSocket& socket, const std::string& url, const std::string& body) {
  net::HTTPClientSession session(socket);
  session.setKeepAlive(true);  // or it would close this socket and open its own
  net::HTTPRequest request("POST", request_target(url), net::HTTPMessage::HTTP_1_1);
  request.set("Host", Poco::URI(url).getAuthority());
  request.set("User-Agent", "jobdock");
  request.setContentType("application/json; charset=utf-8");
  request.setKeepAlive(false);
  request.setContentLength(std::ssize(body));
  session.sendRequest(request) << body;

  net::HTTPResponse response;
  std::istream& stream = session.receiveResponse(response);
  std::string start(max_reply_bytes, '\0');
  start.resize(stream.read(start.data(), std::ssize(start)).gcount());
  const std::string retry_after = response.has("Retry-After") ? response.get("Retry-After") : "";
  return {response.getStatus(),
          std::chrono::seconds(std::clamp<int64_t>(parse_integer(retry_after).value_or(0), 0, 600)), start};
}

}  // namespace

std::string request_target(const std::string& url) {
  const size_t start = std::min(url.find_first_of("/?", url.find("://") + 3), url.size());
  return cat(url[start] == '/' ? "" : "/", url.substr(start));
}

WebhookReply post_json(const std::string& url, const std::string& body, const std::stop_token& stop) {
  const Instant deadline = Clock::now() + reply_limit;
  try {
    const Poco::URI uri(url);
    const net::SocketAddress address(uri.getHost(), uri.getPort());
    net::StreamSocket socket(address.family());

    // A socket's timeout starts anew with each byte. So the line is cut, through a descriptor that Poco
    // cannot close.
    const Descriptor line(checked(fcntl(socket.impl()->sockfd(), F_DUPFD_CLOEXEC, 0), "fcntl"));
    std::jthread watchdog([&](const std::stop_token& ended) {
      sleep_for(ended, reply_limit);
      shutdown(line.get(), SHUT_RDWR);
    });
    const std::stop_callback on_stop(stop, [&] { watchdog.request_stop(); });

    socket.connect(address, Poco::Timespan(std::chrono::microseconds(reply_limit).count()));
    if (stop.stop_requested()) throw Undelivered("the host is stopping");
    if (uri.getScheme() != "https") return converse(socket, url, body);
    return converse(net::SecureStreamSocket::attach(socket, uri.getHost(), trusting_only(uri.getHost())), url,
                    body);
  } catch (const Poco::Exception& error) {
    if (Clock::now() >= deadline) throw Undelivered("no reply came within " + format_duration(reply_limit));
    // The details of other errors quote the address.
    const bool is_of_tls = dynamic_cast<const net::SSLException*>(&error) != nullptr;
    throw Undelivered(is_of_tls ? error.displayText() : error.name());
  }
}

}  // namespace jobdock::runner
