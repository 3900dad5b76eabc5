#include "http/responders.hpp"

#include <utility>

#include "http/peer.hpp"

namespace jobdock::runner {

Responders::Responders(const Api& api, const SilenceDetector& detector, const Log& log)
    : api_(api), detector_(detector), log_(log) {
  size_t threads = 0;
  for (const Group* group : groups()) threads += group->limit + group->spare_limit;
  collected_.reserve(threads);
  finished_.reserve(threads);
}

void Responders::enqueue(Id id, const Arrival& arrival) {
  group_for(arrival).waiting.push_back(id);
}

std::optional<Responders::Turn> Responders::next_turn() {
  for (Group* group : groups()) {
    if (group->waiting.empty()) continue;
    if (group->running >= group->limit + (detector_.is_silent() ? group->spare_limit : 0)) continue;
    const Turn turn{*group, group->waiting.front()};
    group->waiting.pop_front();
    return turn;
  }
  return std::nullopt;
}

void Responders::start(const Turn& turn, int socket, Arrival arrival, const std::stop_token& stop) {
  turn.group.threads.run([this, turn, socket, stop, arrival = std::move(arrival)]() mutable {
    Finished result{&turn.group, turn.id, answer(socket, std::move(arrival), stop)};
    std::unique_lock lock(mutex_);
    const bool first = finished_.empty();
    finished_.push_back(std::move(result));
    lock.unlock();
    if (first) doorbell_.ring();
  });
  ++turn.group.running;
}

void Responders::collect(const Collect& take) {
  doorbell_.reset();
  std::unique_lock lock(mutex_);
  collected_.swap(finished_);
  lock.unlock();
  for (Finished& result : collected_) {
    --result.group->running;
    take(result.id, result.answer);
  }
  collected_.clear();
}

Responders::Group& Responders::group_for(const Arrival& arrival) {
  switch (api_.needs_of(arrival.request)) {
    case Needs::nothing: return no_server_;
    case Needs::sql: return sql_;
    case Needs::redis_and_sql: return redis_and_sql_;
    case Needs::redis: break;
  }
  return arrival.body.size() > small_request_bytes ? large_bodies_ : redis_;
}

std::optional<Answer> Responders::answer(int socket, Arrival arrival, const std::stop_token& stop) try {
  try {
    LongAnswer parts(socket, long_answers_, stop);
    Exchange exchange(std::move(arrival), [&](std::string_view bytes) { parts.send(bytes); });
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
