#include "support/redis.hpp"

#include <Poco/Net/StreamSocket.h>
#include <Poco/Redis/Array.h>
#include <Poco/Redis/Error.h>
#include <Poco/Redis/RedisStream.h>

#include <nlohmann/json.hpp>

namespace jobdock::test {
namespace {

namespace resp = Poco::Redis;

template <class Value>
const Value& value_of(const resp::RedisType& reply) {
  return dynamic_cast<const resp::Type<Value>&>(reply).value();
}

nlohmann::json as_json(const resp::RedisType& reply) {
  if (reply.isError()) throw RedisError(value_of<resp::Error>(reply).getMessage());
  if (reply.isInteger()) return value_of<Poco::Int64>(reply);
  if (reply.isSimpleString()) return value_of<std::string>(reply);
  if (reply.isBulkString()) {
    const auto& text = value_of<resp::BulkString>(reply);
    return text.isNull() ? nlohmann::json() : nlohmann::json(text.value());
  }
  nlohmann::json elements = nlohmann::json::array();
  if (const auto& array = value_of<resp::Array>(reply); !array.isNull()) {
    for (const auto& element : array) elements.push_back(as_json(*element));
  }
  return elements;
}

}  // namespace

struct RedisClient::Connection {
  explicit Connection(const std::string& address) : socket(Poco::Net::SocketAddress(address)), input(socket) {
    socket.setReceiveTimeout(Poco::Timespan(patience.count(), 0));
    input.exceptions(std::ios::badbit | std::ios::failbit | std::ios::eofbit);
  }

  Poco::Net::StreamSocket socket;
  resp::RedisInputStream input;
};

RedisClient::RedisClient(const std::string& address) {
  try {
    connection_ = std::make_unique<Connection>(address);
  } catch (const Poco::Exception& error) {
    throw RedisError(address + ": " + error.displayText());
  }
}

RedisClient::~RedisClient() = default;

nlohmann::json RedisClient::call(const Arguments& command) {
  resp::Array array;
  for (const std::string& argument : command) array << argument;
  const std::string request = array.toString();
  try {
    connection_->socket.sendBytes(request.data(), static_cast<int>(request.size()));
    auto reply = resp::RedisType::createRedisType(static_cast<char>(connection_->input.get()));
    reply->read(connection_->input);
    return as_json(*reply);
  } catch (const Poco::Exception& error) {
    throw RedisError(command.at(0) + ": " + error.displayText());
  } catch (const std::ios::failure&) {
    throw RedisError(command.at(0) + ": the connection was closed");
  }
}

RedisServer::RedisServer(Arguments options) : options_(std::move(options)) {
  start();
}

nlohmann::json RedisServer::call(const Arguments& command) const {
  return RedisClient(address()).call(command);
}

std::string RedisServer::journal() const {
  return read_file(folder_ / "appendonlydir/appendonly.aof.1.incr.aof");
}

void RedisServer::start() {
  Arguments arguments{"redis-server", "--bind", "127.0.0.1", "--port", std::to_string(port_.number()),
                      "--save",       ""};
  arguments.insert(arguments.end(), options_.begin(), options_.end());
  const ChildProcess& process =
      process_.emplace(Command{.arguments = arguments, .directory = folder_.path()});
  wait_until("redis-server is ready", [&] {
    if (!process.running()) throw RedisError("redis-server did not start: " + process.out() + process.err());
    // On a Unix socket alone, Redis 7.0 writes "ready" in lower case.
    return process.out().find("eady to accept connections") != std::string::npos;
  });
}

}  // namespace jobdock::test
