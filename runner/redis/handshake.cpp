#include "redis/handshake.hpp"

#include "model/text.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {
namespace {

bool is_unknown_command(const Reply& reply) {
  return is_error(reply, "ERR") && reply.text.starts_with("ERR unknown command");
}

std::string_view explain(const Reply& error) {
  if (is_error(error, "OOM")) return "is full; let the backlog drain, or raise maxmemory";
  if (is_error(error, "READONLY")) return "is a read-only replica; jobdock needs the primary";
  if (is_error(error, "LOADING")) return "is still loading its data";
  if (is_error(error, "NOAUTH") || is_error(error, "WRONGPASS")) {
    return "refused the login; write the URL as redis://USER:PASSWORD@HOST, where USER may be empty";
  }
  if (is_error(error, "NOPERM"))
    return "forbids this to the user; docs/guides/deployment.md has the ACL that it needs";
  if (is_unknown_command(error))
    return "lacks a command that jobdock needs; enable it, or use another server";
  if (is_error(error, "NEWER")) return "holds what only a later release can read; upgrade jobdock";
  if (is_error(error, "CLUSTERDOWN")) return "is in a Cluster that is down";
  if (is_error(error, "MOVED")) return "sends the call on to a node that does not take it";
  if (is_migrating(error)) return "is moving the namespace's slot to another node, and that has to end first";
  return "answered with an error";
}

std::string field(const Reply& hello, std::string_view name) {
  for (size_t at = 0; at + 1 < hello.list.size(); at += 2) {
    if (hello[at].text == name) return hello[at + 1].text;
  }
  return "";
}

std::string field(std::string_view info, std::string_view name) {
  const size_t found = info.find(cat("\n", name, ":"));
  if (found == std::string_view::npos) return "";
  const std::string_view value = info.substr(found + name.size() + 2);
  return std::string(value.substr(0, value.find('\r')));
}

// The reply to AUTH is never shown if it is a refusal, since it can repeat the password.
void authenticate(const Link& link, const ServerAddress& address) {
  // A server without ACLs takes only the short form.
  const bool has_user = !address.user.empty() && address.user != "default";
  const Reply reply = link.exchange(has_user ? Words{"AUTH", address.user, address.password}
                                             : Words{"AUTH", address.password});
  if (!is_refusal(reply)) {
    link.accept(reply);
  } else if (has_user) {
    throw UnsupportedRedis(cat("Redis at ", link.name,
                               " takes no user name, as it has no ACL; write the URL ",
                               "as redis://:PASSWORD@HOST"));
  }
  // Otherwise it wants no password, or will answer the next command with NOAUTH.
}

// What a server says of itself. It has no version if it hides both HELLO and INFO.
struct Identity {
  std::string version;
  std::string mode;
  bool is_replica = false;
};

Identity identify(const Link& link) {
  if (const Reply hello = link.exchange({"HELLO", "2"}); !is_refusal(hello)) {
    link.accept(hello);
    return {field(hello, "version"), field(hello, "mode"), field(hello, "role") == "replica"};
  }
  const Reply reply = link.exchange({"INFO"});
  if (is_refusal(reply)) {
    const bool has_slots = link.exchange({"CLUSTER", "KEYSLOT", "any"}).kind == Reply::Kind::integer;
    return {.mode = has_slots ? "cluster" : ""};
  }
  const std::string info = link.accept(reply).text;
  // Valkey has the second name.
  const std::string mode = field(info, "redis_mode");
  return {field(info, "redis_version"), mode.empty() ? field(info, "server_mode") : mode,
          field(info, "role") == "slave"};
}

}  // namespace

Reply Link::exchange(const Words& words) const {
  connection->send({words});
  return connection->receive();
}

Reply Link::accept(Reply reply) const {
  if (reply.kind != Reply::Kind::error) return reply;
  const std::string message = cat("Redis at ", name, " ", explain(reply), " (", reply.text, ")");
  if (is_error(reply, "OOM")) throw RedisFull(message);
  if (is_error(reply, "NOPERM") || is_error(reply, "NEWER") || is_unknown_command(reply))
    throw UnsupportedRedis(message);
  if (is_refusal(reply)) throw RedisRefusal(message);
  throw Outage(message);
}

Link log_in(ServerAddress address, const Endpoint& server) {
  address.host = server.host;
  address.port = server.port;
  Link link{std::make_unique<Connection>(address), address.describe()};
  if (!address.password.empty()) authenticate(link, address);
  const auto [version, mode, is_replica] = identify(link);
  if (!version.empty() && parse_integer(version.substr(0, version.find('.'))).value_or(0) < 7) {
    throw UnsupportedRedis(
        cat("Redis at ", link.name, " is version ", version, "; jobdock needs 7.0 or later"));
  }
  if (mode == "cluster") link.mode = Link::Mode::cluster;
  if (mode == "sentinel") link.mode = Link::Mode::sentinel;
  link.is_replica = is_replica;
  return link;
}

bool is_error(const Reply& reply, std::string_view code) {
  return reply.kind == Reply::Kind::error &&
         std::string_view(reply.text).substr(0, reply.text.find(' ')) == code;
}

bool is_refusal(const Reply& reply) {
  // A server with too many clients says so with the same code, whatever it was asked.
  if (is_error(reply, "ERR")) return !reply.text.starts_with("ERR max number of clients");
  return is_error(reply, "NOPERM") || is_error(reply, "NOPROTO");
}

}  // namespace jobdock::runner
