// An HTTP/1.1 client that knows no job. A handler uses it through http.hpp. Header only, C++17.
#pragma once

#include <Poco/Ascii.h>
#include <Poco/Net/HTTPClientSession.h>
#include <Poco/Net/HTTPRequest.h>
#include <Poco/Net/HTTPResponse.h>
#include <Poco/Net/StreamSocketImpl.h>
#include <Poco/String.h>
#include <Poco/URI.h>

#include <array>
#include <ctime>
#include <jobdock/detail/socket.hpp>
#include <map>
#include <memory>
#include <utility>
#include <vector>

namespace jobdock::http {

// The server was out of reach, not to be trusted, or too slow. It may have got the request all the same.
// The message quotes nothing of the URL, the request or the reply.
class NoReply : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// No connection came about, so the server has not got the request.
class NotConnected : public NoReply {
 public:
  using NoReply::NoReply;
};

struct Request {
  std::string method = "POST";
  std::string target = {};  // the path and query
  std::vector<std::pair<std::string, std::string>> headers =
      {};  // a later one replaces an earlier of its name
  std::string body = {};
  size_t max_reply_bytes = size_t{1} << 20;  // with 0, the body of a 2xx is not waited for
};

struct Reply {
  // Of a reply that is no 2xx, this much of the body is kept whatever the request's limit, to explain it.
  static constexpr size_t explanation_bytes = 1024;

  bool ok() const { return status / 100 == 2; }

  int status = 0;
  std::map<std::string, std::string> headers = {};  // their names are in lower case
  std::string body = {};
  bool whole = false;  // false if the body is over the limit, came too late, or was cut short
  std::optional<std::chrono::seconds> retry_after = {};  // at most a day
};

// Percent-encodes all but letters, digits and "-._~": for a path segment, a query or a form.
inline std::string escape_for_url(std::string_view value) {
  std::string encoded;
  Poco::URI::encode(std::string(value), "!#$&'()*+,/:;=?@[]", encoded);
  return encoded;
}

// Percent-encodes "%", spaces, control characters and all that is not ASCII.
inline std::string escape_for_header(std::string_view value) {
  std::string encoded;
  for (const char byte : value) {
    if (byte > ' ' && byte <= '~' && byte != '%') {
      encoded += byte;
    } else {
      encoded += escape_for_url({&byte, 1});
    }
  }
  return encoded;
}

// "https://shop.example/a?b" is the origin "https://shop.example" and the target "/a?b".
struct Url {
  explicit Url(const std::string& url)
      : origin(url.substr(0, url.find_first_of("/?", url.find("//") + 2))),
        target(url.substr(origin.size())) {}

  std::string origin;
  std::string target;
};

namespace detail {

using jobdock::detail::Deadline;
using jobdock::detail::SocketError;

inline bool is_control(char byte) {
  return Poco::Ascii::hasProperties(byte, Poco::Ascii::ACP_CONTROL);
}

inline bool is_token(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char byte) {
    return Poco::Ascii::isAlphaNumeric(byte) || byte == '-' || byte == '_';
  });
}

// Encodes what a request line cannot hold, and leaves the rest as its author wrote it.
inline std::string encode_target(std::string_view target) {
  std::string encoded = target.substr(0, 1) == "/" ? "" : "/";
  for (const char byte : target) encoded += byte == '%' ? "%" : escape_for_header({&byte, 1});
  return encoded;
}

// Poco's parser takes almost any text for a date.
inline std::optional<std::time_t> parse_date(const std::string& text) {
  for (const char* format : {"%a, %d %b %Y %T GMT", "%a, %d-%b-%y %T GMT", "%a %b %d %T %Y"}) {
    std::tm time{};
    const char* rest = strptime(text.c_str(), format, &time);
    if (rest != nullptr && *rest == '\0') return timegm(&time);
  }
  return std::nullopt;
}

inline std::optional<std::chrono::seconds> retry_after(const Poco::Net::HTTPResponse& response) {
  const std::string value = response.get("Retry-After", "");
  int64_t seconds = 0;
  if (!value.empty() && value.find_first_not_of("0123456789") == std::string::npos) {
    seconds = std::strtoll(value.c_str(), nullptr, 10);  // saturates
  } else if (const auto date = parse_date(value)) {
    // The date is by the server's clock, which need not agree with ours.
    seconds = *date - parse_date(response.get("Date", "")).value_or(std::time(nullptr));
  } else {
    return std::nullopt;
  }
  return std::chrono::seconds(std::clamp<int64_t>(seconds, 0, 86'400));
}

// Gives Poco's session a socket with a deadline. It notes a failure and then acts as a closed one, since the
// session would swallow an exception, or answer it by connecting anew.
class SessionSocket : public Poco::Net::StreamSocketImpl {
 public:
  explicit SessionSocket(jobdock::detail::Socket connected)
      : StreamSocketImpl(connected.fd()), socket(std::move(connected)) {}
  ~SessionSocket() override { reset(); }

  void close() override {}

  // A server may answer before it has read the whole request, so a failure here ends no exchange.
  int sendBytes(const void* buffer, int length, int /*flags*/) override {
    try {
      for (std::string_view rest(static_cast<const char*>(buffer), length); !rest.empty() && failure.empty();)
        rest.remove_prefix(socket.send_some(rest, deadline));
    } catch (const SocketError& error) {
      failure = error.what();
    }
    return length;
  }

  int receiveBytes(void* buffer, int length, int /*flags*/) override {
    size_t size = 0;
    try {
      deadline.next_wait();
      size = socket.receive(static_cast<char*>(buffer), length, deadline);
    } catch (const SocketError& error) {
      if (failure.empty()) failure = error.what();
    }
    (size > 0 ? has_received : has_ended) = true;
    return static_cast<int>(size);
  }

  jobdock::detail::Socket socket;
  // Of the present exchange.
  Deadline deadline;
  std::string failure;
  bool has_received = false;
  bool has_ended = false;
};

// One connection, for one exchange after another.
class Connection {
 public:
  explicit Connection(jobdock::detail::Socket socket)
      : line_(new SessionSocket(std::move(socket))), session_(Poco::Net::StreamSocket(line_)) {
    session_.setKeepAlive(true);
  }

  // Input on an idle connection is its end. A router may have forgotten one that is idle for long.
  bool is_reusable() const { return Deadline::Clock::now() < reusable_until_ && !line_->socket.has_input(); }
  // After an exchange has failed: whether the server closed the connection without reading the request.
  bool missed_request() const { return !line_->has_received && line_->socket.was_left_unread(); }

  // Throws SocketError unless the reply's head arrives.
  Reply exchange(Poco::Net::HTTPRequest& head, const Request& request, const Deadline& deadline) try {
    line_->deadline = deadline;
    line_->has_received = false;
    reusable_until_ = {};
    session_.sendRequest(head) << request.body;

    Poco::Net::HTTPResponse response;
    std::istream* body = &session_.receiveResponse(response);
    while (response.getStatus() < 200) body = &session_.receiveResponse(response);
    if (line_->has_ended) throw SocketError(explain());

    Reply reply{response.getStatus()};
    for (const auto& [name, value] : response) reply.headers[Poco::toLower(name)] = value;
    reply.retry_after = retry_after(response);
    const bool is_framed = response.hasContentLength() || response.getChunkedTransferEncoding();
    const size_t limit = std::max(request.max_reply_bytes, reply.ok() ? 0 : Reply::explanation_bytes);
    const bool ended = read(*body, reply.ok() ? limit : Reply::explanation_bytes, limit, reply.body) &&
                       line_->failure.empty() && !(is_framed && line_->has_ended);
    // Bytes beyond the reply would pass for the next one. Poco also leaves them at a chunk that is malformed.
    const bool has_surplus = session_.buffered() > 0;
    reply.whole = ended && reply.body.size() <= limit &&
                  !(has_surplus && response.getChunkedTransferEncoding() && !response.has("Trailer"));
    reply.body.resize(std::min(reply.body.size(), limit));
    if (ended && !has_surplus && !line_->has_ended && head.getKeepAlive() && response.getKeepAlive() &&
        !response.has("Trailer"))
      reusable_until_ = Deadline::Clock::now() + std::chrono::seconds(30);
    return reply;
  } catch (const Poco::Exception&) {
    throw SocketError(explain());
  }

 private:
  struct Session : Poco::Net::HTTPClientSession {
    using HTTPClientSession::HTTPClientSession;
    using HTTPSession::buffered;
  };

  std::string explain() const {
    if (!line_->failure.empty()) return line_->failure;
    return line_->has_ended ? "the connection was closed" : "what answers there is not HTTP";
  }

  // Waits for `awaited` bytes. It then reads on only for a moment, which keeps the connection for the next
  // request. Returns whether the stream has ended.
  bool read(std::istream& stream, size_t awaited, size_t limit, std::string& body) {
    const auto read_up_to = [&](size_t size) {
      for (std::array<char, 4096> block{}; stream && body.size() < size;) {
        stream.read(block.data(), static_cast<std::streamsize>(std::min(block.size(), size - body.size())));
        body.append(block.data(), stream.gcount());
      }
    };
    read_up_to(awaited);
    line_->deadline.time =
        std::min(line_->deadline.time, Deadline::Clock::now() + std::chrono::milliseconds(50));
    read_up_to(std::max(limit, body.size() + (size_t{64} << 10)));
    return stream.eof() || stream.peek() == std::char_traits<char>::eof();
  }

  SessionSocket* line_;  // owned by the session
  Session session_;
  Deadline::Clock::time_point reusable_until_;
};

}  // namespace detail

// Talks to one server, from one thread at a time, and keeps its connection between requests. It follows no
// redirect.
class Client {
 public:
  // `origin` is "http://host[:port]" or "https://host[:port]". For https, the server's certificate must name
  // the host, and be signed by one in `ca_file` or, if that is empty, in the system's store. Throws
  // std::invalid_argument for the origin, and std::runtime_error for the file.
  explicit Client(const std::string& origin, std::chrono::milliseconds timeout = std::chrono::seconds(10),
                  const std::string& ca_file = "")
      : origin_(parse(origin)), timeout_(timeout) {
    if (origin_.getScheme() == "https")
      tls_ = std::make_unique<jobdock::detail::TlsContext>(origin_.getHost(), ca_file);
  }

  // One timeout covers all, from looking up the host to the end of the reply. Throws NoReply once that has
  // passed or `cancelled` turns true, and std::invalid_argument for a method or header that is not HTTP.
  //
  // A server may close a kept connection just as a request sets out. If it left the request unread, that is
  // sent
  // once more, on a new connection.
  Reply send(const Request& request, std::function<bool()> cancelled = {}) {
    Poco::Net::HTTPRequest head = head_of(request);
    const detail::Deadline deadline{detail::Deadline::Clock::now() + timeout_, std::move(cancelled)};
    bool is_kept = connection_ && connection_->is_reusable();
    for (bool is_connected = is_kept;; is_kept = false) {
      try {
        if (!is_kept) connect(deadline, is_connected);
        Reply reply = connection_->exchange(head, request, deadline);
        if (!connection_->is_reusable()) connection_.reset();
        return reply;
      } catch (const detail::SocketError& error) {
        const bool is_over = deadline.has_passed() || (deadline.cancelled && deadline.cancelled());
        if (is_kept && connection_->missed_request() && !is_over) continue;
        connection_.reset();
        const std::string reason = deadline.has_passed()
                                       ? "timed out after " + std::to_string(timeout_.count()) + " ms"
                                       : error.what();
        if (is_connected) throw NoReply(reason);
        throw NotConnected(reason);
      }
    }
  }

 private:
  static Poco::URI parse(const std::string& origin) try {
    Poco::URI uri(origin);
    if (uri.getScheme() != "http" && uri.getScheme() != "https")
      throw std::invalid_argument("must start with http:// or https://");
    if (uri.getHost().empty()) throw std::invalid_argument("has no host");
    return uri;
  } catch (const Poco::SyntaxException&) {
    throw std::invalid_argument("has an invalid host or port");
  }

  Poco::Net::HTTPRequest head_of(const Request& request) const {
    if (!detail::is_token(request.method)) throw std::invalid_argument("the request's method is no word");
    Poco::Net::HTTPRequest head(request.method, detail::encode_target(request.target),
                                Poco::Net::HTTPMessage::HTTP_1_1);
    head.set("Host", origin_.getAuthority());
    for (const auto& [name, value] : request.headers) {
      if (!detail::is_token(name) || std::any_of(value.begin(), value.end(), detail::is_control))
        throw std::invalid_argument(
            "a header has an invalid name, or a control character; use escape_for_header");
      head.set(name, value);
    }
    if (!request.body.empty() || (request.method != "GET" && request.method != "HEAD"))
      head.setContentLength64(static_cast<Poco::Int64>(request.body.size()));
    return head;
  }

  void connect(const detail::Deadline& deadline, bool& is_connected) {
    connection_.reset();
    jobdock::detail::Socket socket(origin_.getHost(), origin_.getPort(), deadline);
    is_connected = true;
    if (tls_) socket.start_tls(*tls_, deadline);
    connection_ = std::make_unique<detail::Connection>(std::move(socket));
  }

  Poco::URI origin_;
  std::chrono::milliseconds timeout_;
  std::unique_ptr<jobdock::detail::TlsContext> tls_;  // null for http
  std::unique_ptr<detail::Connection> connection_;
};

}  // namespace jobdock::http
