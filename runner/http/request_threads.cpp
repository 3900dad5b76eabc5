#include "http/request_threads.hpp"

#include <utility>

#include "http/client_connection.hpp"

namespace jobdock::runner {

RequestThreads::RequestThreads(const Api& api, const SilenceDetector& detector, const Log& log)
    : api_(api), detector_(detector), log_(log) {
  size_t threads = 0;
  for (const Group* group : groups()) threads += group->limit + group->spare_limit;
  collected_.reserve(threads);
  finished_.reserve(threads);
}

void RequestThreads::enqueue(Id id, const WholeRequest& whole) {
  group_for(whole).waiting.push_back(id);
}

std::optional<RequestThreads::Turn> RequestThreads::next_turn() {
  for (Group* group : groups()) {
    if (group->waiting.empty()) continue;
    if (group->running >= group->limit + (detector_.is_silent() ? group->spare_limit : 0)) continue;
    const Turn turn{*group, group->waiting.front()};
    group->waiting.pop_front();
    return turn;
  }
  return std::nullopt;
}

void RequestThreads::start(const Turn& turn, int socket, WholeRequest whole, const std::stop_token& stop) {
  turn.group.threads.run([this, turn, socket, stop, whole = std::move(whole)]() mutable {
    Finished result{&turn.group, turn.id, answer(socket, std::move(whole), stop)};
    std::unique_lock lock(mutex_);
    const bool first = finished_.empty();
    finished_.push_back(std::move(result));
    lock.unlock();
    if (first) wakeup_.notify();
  });
  ++turn.group.running;
}

void RequestThreads::collect(const Collect& take) {
  wakeup_.reset();
  std::unique_lock lock(mutex_);
  collected_.swap(finished_);
  lock.unlock();
  for (Finished& result : collected_) {
    --result.group->running;
    take(result.id, result.answer);
  }
  collected_.clear();
}

RequestThreads::Group& RequestThreads::group_for(const WholeRequest& whole) {
  switch (api_.needs_of(whole.request)) {
    case Needs::nothing: return no_server_;
    case Needs::sql: return sql_;
    case Needs::redis_and_sql: return redis_and_sql_;
    case Needs::redis: break;
  }
  return whole.body.size() > small_request_bytes ? large_bodies_ : redis_;
}

std::optional<Answer> RequestThreads::answer(int socket, WholeRequest whole,
                                             const std::stop_token& stop) try {
  try {
    LongAnswer parts(socket, long_answers_, stop);
    Exchange exchange(std::move(whole), [&](std::string_view bytes) { parts.send(bytes); });
    api_.answer(exchange, stop);
    return exchange.take_answer();
  } catch (const ClientGone& error) {
    log_.write(Severity::debug, "HTTP connection lost", {{"error", error.what()}});
    return Answer();
  }
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace jobdock::runner
