#include "redis/locator.hpp"

#include <algorithm>
#include <exception>

#include "model/text.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {
namespace {

// Of the keys and records in a namespace. The scripts write the same number.
constexpr int store_format = 1;

// Nodes that have not yet heard of a change can send a client round in a circle.
constexpr int max_redirects = 4;

void check_format(const Link& link, Reply reply) {
  const Reply format = link.accept(std::move(reply));
  if (format.is_nil() || parse_integer(format.text) == store_format) return;
  throw UnsupportedRedis(cat("Redis at ", link.name, " holds jobs in format ", quote(format.text),
                             ", and this version reads format ", store_format, "; upgrade jobdock"));
}

void select_database(const Link& link, const std::string& database) {
  const Reply reply = link.exchange({"SELECT", database});
  if (is_refusal(reply)) {
    throw UnsupportedRedis(
        cat("Redis at ", link.name, " offers no database ", database, " (", reply.text,
            "); leave the number out of the URL, and set \"namespace\" to keep jobs apart"));
  }
  link.accept(reply);
}

// A node that names no host means the one by which it was reached.
Endpoint endpoint_of(std::string_view host, int64_t port, const Endpoint& asked) {
  return {host.empty() ? asked.host : std::string(host), static_cast<uint16_t>(port)};
}

// "MOVED 3999 127.0.0.1:6381", where an IPv6 address has no brackets.
Endpoint target_of(std::string_view moved, const Endpoint& asked) {
  const std::string_view target = moved.substr(moved.rfind(' ') + 1);
  const size_t colon = target.rfind(':');
  return endpoint_of(target.substr(0, colon), parse_integer(target.substr(colon + 1)).value_or(0), asked);
}

bool contains(const std::vector<Endpoint>& nodes, const Endpoint& node) {
  return std::ranges::find(nodes, node) != nodes.end();
}

}  // namespace

Locator::Locator(ServerAddress address, std::string format_key)
    : address_(std::move(address)), format_key_(std::move(format_key)), nodes_(address_.endpoints()) {
  if (address_.sentinel)
    sentinels_.emplace(address_, [this](const Endpoint& primary) { adopt_primary(primary); });
}

Link Locator::connect() {
  return sentinels_ ? connect_by_sentinels() : connect_by_nodes();
}

Link Locator::connect_by_sentinels() {
  std::unique_lock lock(mutex_);
  if (!primary_) {
    lock.unlock();
    adopt_primary(sentinels_->find_primary());
    lock.lock();
  }
  const Endpoint primary = *primary_;
  const uint64_t generation = generation_;
  lock.unlock();
  try {
    Link link = open(primary);
    if (link.is_replica)
      throw Outage(cat("Redis at ", link.name, " is a replica, and no longer the primary"));
    check_format(link, link.exchange({"GET", format_key_}));
    link.generation = generation;
    return link;
  } catch (const Outage&) {
    sentinels_->try_next();
    adopt_primary(sentinels_->find_primary());
    throw;
  }
}

// A standalone server is a list of one node, which never redirects.
Link Locator::connect_by_nodes() {
  std::unique_lock lock(mutex_);
  const std::vector<Endpoint> candidates = nodes_;
  lock.unlock();

  std::vector<Endpoint> failed;
  std::exception_ptr first_error;
  for (Endpoint node : candidates) {
    if (contains(failed, node)) continue;
    try {
      return follow_redirects(node, failed);
    } catch (const UnsupportedRedis&) {
      throw;
    } catch (const Outage&) {
      if (!first_error) first_error = std::current_exception();
      // A node that lives has named one that does not, so the Cluster has not failed over yet.
      if (contains(failed, node)) break;
      failed.push_back(node);
      const std::scoped_lock order_lock(mutex_);
      std::stable_partition(nodes_.begin(), nodes_.end(),
                            [&](const Endpoint& other) { return other != node; });
    }
  }
  std::rethrow_exception(first_error);
}

// Leaves `node` at the last one that it was sent to.
Link Locator::follow_redirects(Endpoint& node, const std::vector<Endpoint>& failed) {
  for (int redirects = 0;; ++redirects) {
    Link link = open(node);
    Reply format = link.exchange({"GET", format_key_});
    if (is_error(format, "MOVED") && redirects < max_redirects) {
      node = target_of(format.text, node);
      if (!contains(failed, node)) continue;
    }
    // The slot stays this node's until its last key has left.
    if (!is_migrating(format)) check_format(link, std::move(format));
    if (link.mode == Link::Mode::cluster) learn_nodes(link, node);
    link.generation = adopt_primary(node);
    return link;
  }
}

Link Locator::open(const Endpoint& server) const {
  Link link = log_in(address_, server);
  if (link.mode == Link::Mode::sentinel) {
    throw UnsupportedRedis(
        cat("Redis at ", link.name, " is a Sentinel; write the URL as redis+sentinel://HOST:PORT/SERVICE"));
  }
  // Falling back from one standalone server to another would split the jobs between them.
  if (link.mode == Link::Mode::standalone && !address_.sentinel && !address_.others.empty()) {
    throw UnsupportedRedis(
        cat("Redis at ", link.name, " is in no Cluster, so the URL may name no other host"));
  }
  if (!address_.database.empty() && address_.database != "0") select_database(link, address_.database);
  return link;
}

// So that a failover can be followed even if every node of the URL is gone.
void Locator::learn_nodes(const Link& link, const Endpoint& node) {
  std::vector<Endpoint> nodes{node};
  const auto add = [&](const Endpoint& other) {
    if (!contains(nodes, other)) nodes.push_back(other);
  };
  for (const Endpoint& given : address_.endpoints()) add(given);
  const Reply slots = link.exchange({"CLUSTER", "SLOTS"});
  // A server that hides its nodes still redirects to them.
  if (!is_refusal(slots)) link.accept(slots);
  // Each range is its first slot, its last, and then the host and port of its primary and each replica.
  for (const Reply& range : slots.list) {
    for (size_t at = 2; at < range.list.size(); ++at) {
      add(endpoint_of(range[at][0].text, range[at][1].integer, node));
    }
  }
  const std::scoped_lock lock(mutex_);
  nodes_ = std::move(nodes);
}

// Returns the generation in which `primary` holds the namespace.
uint64_t Locator::adopt_primary(const Endpoint& primary) {
  const std::scoped_lock lock(mutex_);
  if (primary_ && *primary_ != primary) ++generation_;
  primary_ = primary;
  return generation_;
}

}  // namespace jobdock::runner
