#include "intake/producer.hpp"

namespace jobdock::runner {

void Producer::use(const Routes& routes) {
  const std::scoped_lock lock(mutex_);
  revision_ = std::make_shared<const Revision>(Revision{.routes = routes});
}

std::shared_ptr<const Revision> Producer::routes() {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Revision> revision = revision_;
  if (revision && revision->id.empty()) return revision;
  lock.unlock();

  revision = fetch_routes(redis_, revision);
  if (!revision) {
    throw NoRoutes("Redis holds no routes that this release can read; start a host, which publishes them");
  }
  lock.lock();
  revision_ = revision;
  return revision;
}

void Producer::check(const Message& message) {
  if (routing_problem(known_routes()->routes, message).empty()) return;
  const std::string problem = routing_problem(routes()->routes, message);
  if (!problem.empty()) throw Unroutable(problem, 0);
}

std::vector<Receipt> Producer::send(std::span<const Message> messages) {
  if (messages.empty()) return {};
  return *enqueue([&](Routing& routing) {
    for (const Message& message : messages) {
      routing.add(message);
      routing.check_size();
    }
  });
}

Receipt Producer::send(const Message& message) {
  return std::move(send(std::span(&message, 1)).front());
}

// Routes by the revision that it knows, and lets the script tell if that is stale: one round trip, as a rule.
std::optional<std::vector<Receipt>> Producer::enqueue(const Fill& fill, const ListHead* inbox,
                                                      const Submission::Bookmark* bookmark) {
  for (std::shared_ptr<const Revision> revision = known_routes();; revision = routes()) {
    Routing routing(revision->routes);
    try {
      fill(routing);
    } catch (const Unroutable&) {
      if (routes()->id == revision->id) throw;
      continue;
    }
    const Submission::Result::Kind kind = routing.submit(redis_, {revision->id, inbox, bookmark});
    if (kind == Submission::Result::Kind::routes_changed) continue;
    if (kind == Submission::Result::Kind::source_changed) return std::nullopt;
    if (log_ != nullptr) routing.report(*log_);
    return std::move(routing).receipts();
  }
}

std::shared_ptr<const Revision> Producer::known_routes() {
  if (const std::scoped_lock lock(mutex_); revision_) return revision_;
  return routes();
}

}  // namespace jobdock::runner
