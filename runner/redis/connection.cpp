#include "redis/connection.hpp"

#include <Poco/Net/StreamSocket.h>
#include <Poco/Redis/RedisStream.h>
#include <Poco/Redis/Type.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "redis/socket.hpp"

namespace jobdock::runner {
namespace {

namespace resp = Poco::Redis;

// Poco::Redis::Array would copy every word four times, on its way through a string stream.
std::string encode(const std::vector<Words>& commands) {
  constexpr size_t framing_bytes = 16;
  size_t size = 0;
  for (const Words& words : commands) {
    for (const std::string& word : words) size += framing_bytes + word.size();
  }
  std::string bytes;
  bytes.reserve(size);
  for (const Words& words : commands) {
    bytes.append("*").append(std::to_string(words.size())).append("\r\n");
    for (const std::string& word : words) {
      bytes.append("$").append(std::to_string(word.size())).append("\r\n").append(word).append("\r\n");
    }
  }
  return bytes;
}

template <class Value>
Value read(resp::RedisInputStream& input) {
  Value value{};
  resp::RedisTypeTraits<Value>::read(input, value);
  return value;
}

// Strings and lists go straight into the reply: as Poco's objects, each would cost five allocations.
Reply read_reply(resp::RedisInputStream& input) {
  switch (input.get()) {
    case ':': return {.kind = Reply::Kind::integer, .integer = read<Poco::Int64>(input)};
    case '+': return {.kind = Reply::Kind::text, .text = read<std::string>(input)};
    case '-': return {.kind = Reply::Kind::error, .text = read<std::string>(input)};
    case '$': {
      const auto size = read<Poco::Int64>(input);
      if (size < 0) return {};
      Reply reply{.kind = Reply::Kind::text, .text = std::string(size + 2, '\0')};
      input.read(reply.text.data(), size + 2);
      reply.text.resize(size);
      return reply;
    }
    case '*': {
      Reply reply{.kind = Reply::Kind::list};
      reply.list.resize(std::max<Poco::Int64>(read<Poco::Int64>(input), 0));
      for (Reply& element : reply.list) element = read_reply(input);
      return reply;
    }
    default: throw Poco::ProtocolException("what answers there is not Redis");
  }
}

}  // namespace

// Stands in for Poco's 1 KiB read buffer, which takes a system call for every few jobs.
class Connection::Stream : public std::streambuf {
  Poco::Net::StreamSocket never_opened_;  // Poco's stream cannot be made without one

 public:
  explicit Stream(const ServerAddress& address) : socket(address, timeout), input(never_opened_) {
    static_cast<std::ios&>(input).rdbuf(this);
    // So that the socket's Outage passes through.
    input.exceptions(std::ios::badbit | std::ios::failbit | std::ios::eofbit);
  }

  Socket socket;
  resp::RedisInputStream input;

 private:
  int_type underflow() override {
    setg(buffer_.data(), buffer_.data(), buffer_.data() + socket.receive(buffer_.data(), buffer_.size()));
    return traits_type::to_int_type(buffer_[0]);
  }

  std::array<char, 32768> buffer_;  // left uninitialized, so that an idle connection costs no memory
};

Connection::Connection(const ServerAddress& address) : stream_(std::make_unique<Stream>(address)) {}

Connection::~Connection() = default;

void Connection::send(const std::vector<Words>& commands) {
  stream_->socket.send(encode(commands));
}

Reply Connection::receive() try { return read_reply(stream_->input); } catch (const Poco::Exception& error) {
  stream_->socket.fail(error.displayText());
}

int Connection::fd() const {
  return stream_->socket.fd();
}

bool Connection::has_input() const {
  pollfd probe{fd(), POLLIN, 0};
  return has_buffered_input() || poll(&probe, 1, 0) > 0;
}

bool Connection::has_buffered_input() const {
  return stream_->in_avail() > 0 || stream_->socket.has_buffered_input();
}

void Connection::interrupt() const {
  shutdown(fd(), SHUT_RDWR);
}

}  // namespace jobdock::runner
