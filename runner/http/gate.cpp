#include "http/gate.hpp"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <system_error>

#include "system/memory.hpp"

namespace jobdock::runner {
namespace {

using namespace std::chrono_literals;
using Phase = Peer::Phase;

constexpr size_t max_bytes_held = size_t{256} << 20;
constexpr Millis check_interval = 1s;
constexpr Millis stop_limit = 5s;

constexpr uint64_t listener_id = 0;
constexpr uint64_t doorbell_id = 1;

// Workers and connections to Redis need descriptors too.
size_t peer_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::min<size_t>(files.rlim_cur / 2, 50'000);
}

// What `work` leaves undone for lack of memory is found again by a later turn.
template <class Work>
void if_memory_allows(Work work) {
  try {
    work();
  } catch (const std::bad_alloc&) {
    return;
  }
}

}  // namespace

Gate::Gate(int listener, const Api& api, const SilenceDetector& detector, const Log& log)
    : listener_(listener),
      log_(log),
      wants_body_([&api](const Request& request) { return api.wants_body(request); }),
      max_peers_(peer_limit()),
      epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")),
      next_id_(doorbell_id + 1),
      responders_(api, detector, log) {
  watch(EPOLL_CTL_ADD, listener_, listener_id, EPOLLIN | EPOLLONESHOT);
  watch(EPOLL_CTL_ADD, responders_.doorbell().fd(), doorbell_id, EPOLLIN);
}

void Gate::run(const std::stop_token& stop) {
  stop_ = stop;
  const std::stop_callback on_stop(stop, [&] { responders_.doorbell().ring(); });
  while (!stop.stop_requested()) take_turn();

  // Refuses new connections.
  shutdown(listener_, SHUT_RD);
  const Instant deadline = Clock::now() + stop_limit;
  const auto is_owed_nothing = [&](const Peer& peer) {
    return peer.phase() != Phase::answering && (peer.phase() != Phase::sending || Clock::now() > deadline);
  };
  while (true) {
    if_memory_allows([&] {
      for (const Id id : peers_where(is_owed_nothing)) drop(id, host_is_stopping());
    });
    if (peers_.empty()) return;
    take_turn();
  }
}

void Gate::take_turn() {
  std::array<epoll_event, 256> events;
  const int count =
      epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(check_interval.count()));
  for (int at = 0; at < count; ++at) if_memory_allows([&] { serve(events[at].data.u64); });

  const Instant now = Clock::now();
  if (now < next_check_) return;
  next_check_ = now + check_interval;
  // After a shortage, this is the next try.
  watch(EPOLL_CTL_MOD, listener_, listener_id, EPOLLIN | EPOLLONESHOT);
  if_memory_allows([&] { check_peers(now); });
  if (std::exchange(has_held_much_, false)) return_free_memory();
}

void Gate::serve(Id id) {
  if (id == listener_id) {
    accept_clients();
  } else if (id == doorbell_id) {
    collect_answers();
  } else {
    with_peer(id, &Peer::advance);
  }
  start_answers();
  free_memory();
}

void Gate::check_peers(Instant now) {
  for (const Id late : peers_where([&](const Peer& peer) { return peer.is_late(now); }))
    with_peer(late, &Peer::time_out);
  start_answers();
}

void Gate::watch(int operation, int fd, Id id, uint32_t events) const {
  epoll_event event{.events = events, .data = {.u64 = id}};
  checked(epoll_ctl(epoll_.get(), operation, fd, &event), "epoll_ctl");
}

// A few at a time, so that a flood of connections holds up none that are open.
void Gate::accept_clients() {
  if (stop_.stop_requested()) return;
  for (int accepted = 0; accepted < 64; ++accepted) {
    if (peers_.size() >= max_peers_ && !make_room_for_clients()) return;
    try {
      const int fd = accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED)) break;
      Descriptor socket(checked(fd, "accept"));
      watch(EPOLL_CTL_ADD, fd, next_id_, EPOLLIN | EPOLLONESHOT);
      peers_.emplace(next_id_++, Entry{.peer = {std::move(socket), wants_body_}});
    } catch (const std::system_error& error) {
      return log_.warn("cannot accept an HTTP connection", {{"error", error.what()}});
    }
  }
  watch(EPOLL_CTL_MOD, listener_, listener_id, EPOLLIN | EPOLLONESHOT);
}

void Gate::collect_answers() {
  responders_.collect([this](Id id, std::optional<Answer>& answer) {
    has_held_much_ |= !answer || answer->bytes.size() > small_request_bytes;
    with_peer(id, [&](Peer& peer) { answer ? peer.send(std::move(*answer)) : peer.run_out_of_memory(); });
  });
}

void Gate::start_answers() {
  while (const std::optional<Responders::Turn> turn = responders_.next_turn()) {
    with_peer(turn->id, [&](Peer& peer) {
      // It may have been refused while it was in line.
      if (peer.phase() == Phase::waiting) responders_.start(*turn, peer.fd(), peer.take_request(), stop_);
    });
  }
}

void Gate::with_peer(Id id, const std::function<void(Peer&)>& action) noexcept {
  const auto found = peers_.find(id);
  if (found == peers_.end()) return;
  auto& [peer, bytes_counted] = found->second;
  has_held_much_ |= bytes_counted > small_request_bytes;
  bytes_held_ -= bytes_counted;
  try {
    try {
      action(peer);
      if (peer.phase() == Phase::arrived) responders_.enqueue(id, peer.wait());
    } catch (const std::bad_alloc&) {
      peer.run_out_of_memory();
    }
    if (peer.phase() != Phase::closed) {
      if (peer.phase() != Phase::waiting && peer.phase() != Phase::answering) {
        watch(EPOLL_CTL_MOD, peer.fd(), id,
              (peer.phase() == Phase::sending ? EPOLLOUT : EPOLLIN) | EPOLLONESHOT);
      }
      bytes_held_ += bytes_counted = peer.bytes_held();
      return;
    }
  } catch (const std::exception& error) {
    if_memory_allows([&] { log_.warn("cannot serve an HTTP connection", {{"error", error.what()}}); });
  }
  peers_.erase(found);
}

std::vector<Gate::Id> Gate::peers_where(const std::function<bool(const Peer&)>& condition) const {
  std::vector<Id> ids;
  for (const auto& [id, entry] : peers_) {
    if (condition(entry.peer)) ids.push_back(id);
  }
  return ids;
}

void Gate::drop(Id id, const Problem& problem) {
  with_peer(id, [&](Peer& peer) {
    while (peer.phase() != Phase::closed) peer.dismiss(problem);
  });
}

// Closes the sixteenth that have been idle or slow for longest, since finding them takes a pass over all.
bool Gate::make_room_for_clients() {
  std::vector<std::pair<Instant, Id>> oldest;
  for (const auto& [id, entry] : peers_) {
    if (entry.peer.phase() != Phase::answering) oldest.emplace_back(entry.peer.phase_began(), id);
  }
  std::sort(oldest.begin(), oldest.end());
  oldest.resize(std::min(oldest.size(), max_peers_ / 16 + 1));
  for (const auto& [began, id] : oldest) drop(id, shortage("connections"));
  return !oldest.empty();
}

// Drops whoever holds most, so that large bodies and unread answers never crowd out small requests. Bodies
// that are still arriving go first: least is lost with them, and their clients can be told.
void Gate::free_memory() {
  const auto weight = [](const auto& held) {
    const Phase phase = held.second.peer.phase();
    const size_t bytes = phase == Phase::answering ? 0 : held.second.bytes_counted;
    return std::pair(phase == Phase::receiving && bytes > small_request_bytes, bytes);
  };
  while (bytes_held_ > max_bytes_held) {
    const auto largest = std::ranges::max_element(peers_, {}, weight);
    if (weight(*largest).second == 0) return;
    with_peer(largest->first, [](Peer& peer) { peer.dismiss(shortage("bytes on their way")); });
  }
}

}  // namespace jobdock::runner
