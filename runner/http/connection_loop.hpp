#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <unordered_map>
#include <vector>

#include "http/api.hpp"
#include "http/client_connection.hpp"
#include "http/request_threads.hpp"
#include "system/descriptor.hpp"
#include "system/log.hpp"

namespace jobdock::runner {

// Holds all connections on one thread, and gives the others only requests that have arrived, so an idle
// or slow client costs no thread. When descriptors or memory run short, it drops the clients that use most.
class ConnectionLoop {
 public:
  // `listener` is a non-blocking socket. It and the others must outlive this object.
  ConnectionLoop(int listener, const Api& api, const SilenceDetector& detector, const Log& log);

  // Returns after a stop, once the requests that had arrived are answered.
  void run(const std::stop_token& stop);

 private:
  using Id = RequestThreads::Id;

  struct Entry {
    ClientConnection client;
    size_t bytes_counted = 0;
  };

  void take_turn();
  void serve(Id id);
  void check_clients(Instant now);
  void set_interest(int operation, int fd, Id id, uint32_t events) const;
  void accept_clients();
  void collect_answers();
  void start_answers();
  // Lets `action` act on a client, if it is still there, and does what its phase then asks for.
  void with_client(Id id, const std::function<void(ClientConnection&)>& action) noexcept;
  std::vector<Id> clients_where(const std::function<bool(const ClientConnection&)>& condition) const;
  // Frees its descriptor now, though the client may then miss the answer.
  void drop(Id id, const Problem& problem);
  bool make_room_for_clients();
  void free_memory();

  int listener_;
  const Log& log_;
  const RequestReader::BodyFilter wants_body_;
  size_t max_clients_;
  Descriptor epoll_;
  std::stop_token stop_;
  std::unordered_map<Id, Entry> clients_;
  Id next_id_;
  size_t bytes_held_ = 0;
  Instant next_check_;
  bool has_held_much_ = false;  // since the last check
  RequestThreads threads_;
};

}  // namespace jobdock::runner
