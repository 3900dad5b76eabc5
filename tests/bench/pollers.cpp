// Thousands of clients that each ask for an event's status once a second.
#include <Poco/Net/SocketAddress.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <system_error>

#include "measured_host.hpp"
#include "scenarios.hpp"

namespace jobdock::bench {
namespace {

constexpr double second_us = 1e6;
constexpr double answer_limit_us = 5 * second_us;

// A connection that is opened when it is needed, and that an epoll set watches.
class Connection {
 public:
  Connection(const Poco::Net::SocketAddress& server, int epoll) : server_(server), epoll_(epoll) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { hang_up(); }

  // On loopback a connection is made at once, unless the server's backlog is full; then the send fails.
  bool send(std::string_view bytes, size_t tag) {
    if (socket_ < 0) {
      socket_ = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
      if (socket_ < 0) throw std::system_error(errno, std::generic_category(), "socket");
      if (connect(socket_, server_.addr(), server_.length()) < 0 && errno != EINPROGRESS) return false;
      epoll_event event{.events = EPOLLIN, .data = {.u64 = tag}};
      epoll_ctl(epoll_, EPOLL_CTL_ADD, socket_, &event);
    }
    return ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
  }

  // Returns false once the connection has ended.
  bool receive(std::string& text) const {
    std::array<char, 1024> block{};
    const ssize_t size = recv(socket_, block.data(), block.size(), 0);
    if (size > 0) text.append(block.data(), size);
    return size > 0 || (size < 0 && errno == EAGAIN);
  }

  void hang_up() {
    if (socket_ >= 0) close(std::exchange(socket_, -1));
  }

 private:
  const Poco::Net::SocketAddress& server_;
  int epoll_;
  int socket_ = -1;
};

struct PollerOptions {
  bool reconnect = false;
  int slow_clients = 0;
};

// The clients, on one thread. They keep to a timetable, and each wait counts from the timetable, so a
// server that stalls cannot hide it by slowing them down.
class PollingClients {
 public:
  PollingClients(const std::string& address, int pollers, const PollerOptions& options)
      : server_(address), pollers_(pollers), options_(options) {
    for (int index = 0; index < pollers + options.slow_clients; ++index)
      clients_.emplace_back(server_, epoll_);
  }
  PollingClients(const PollingClients&) = delete;
  PollingClients& operator=(const PollingClients&) = delete;
  ~PollingClients() { close(epoll_); }

  Figures run(int seconds) {
    const size_t turns = clients_.size() * seconds;
    const double origin = now_us();
    const auto due = [&](size_t turn) {
      return origin + second_us * static_cast<double>(turn) / static_cast<double>(clients_.size());
    };
    for (size_t turn = 0; turn < turns || (unanswered_ > 0 && now_us() < due(turns) + answer_limit_us);) {
      for (; turn < turns && due(turn) <= now_us(); ++turn) take_turn(turn % clients_.size(), due(turn));
      std::array<epoll_event, 256> events{};
      const int count = epoll_wait(epoll_, events.data(), events.size(), 1);
      for (int at = 0; at < count; ++at) read(clients_[events[at].data.u64]);
    }

    Figures figures{{"pollers", pollers_},
                    {"requests", pollers_ * seconds},
                    {"errors", pollers_ * seconds - waits_.size()}};
    if (!waits_.empty()) figures.update(percentiles(waits_));
    return figures;
  }

 private:
  struct Poller {
    Poller(const Poco::Net::SocketAddress& server, int epoll) : connection(server, epoll) {}

    Connection connection;
    std::optional<double> asked_us;
    std::string reply;
    bool begun = false;
  };

  void take_turn(size_t index, double due_us) {
    Poller& client = clients_[index];
    if (index < static_cast<size_t>(options_.slow_clients)) return send_slowly(index);
    // One that still waits for its last answer misses this turn, which counts as an error.
    if (client.asked_us) return;
    const std::string request =
        "GET /v1/events/" + std::string(event_name) + "/" + std::to_string(index - options_.slow_clients) +
        " HTTP/1.1\r\nHost: localhost\r\n" + (options_.reconnect ? "Connection: close\r\n\r\n" : "\r\n");
    if (!client.connection.send(request, index)) return client.connection.hang_up();
    client.asked_us = due_us;
    ++unanswered_;
  }

  // A third stay silent, a third never end their headers, and a third never end their body.
  void send_slowly(size_t index) {
    constexpr std::array<std::string_view, 3> beginnings{
        "", "GET /healthz HTTP/1.1\r\nPadding: ",
        "POST /v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n"};
    const std::string_view beginning = beginnings.at(index % beginnings.size());
    const bool begun = std::exchange(clients_[index].begun, true);
    clients_[index].connection.send(begun && !beginning.empty() ? "x" : beginning, index);
  }

  void read(Poller& client) {
    const bool open = client.connection.receive(client.reply);
    const bool whole = client.reply.ends_with("}\n");
    // Whoever closes first keeps the port for a minute, and the clients have too few to spare.
    if (open && (!whole || client.reply.find("Connection: Close") != std::string::npos)) return;
    if (client.asked_us) {
      if (whole && client.reply.starts_with("HTTP/1.1 200") &&
          client.reply.find("\"waiting\"") != std::string::npos) {
        waits_.push_back(now_us() - *client.asked_us);
      }
      --unanswered_;
    }
    client.asked_us.reset();
    client.reply.clear();
    client.begun = false;
    if (!open) client.connection.hang_up();
  }

  Poco::Net::SocketAddress server_;
  size_t pollers_;
  PollerOptions options_;
  int epoll_ = epoll_create1(EPOLL_CLOEXEC);
  std::deque<Poller> clients_;  // the slow ones first
  int unanswered_ = 0;
  std::vector<double> waits_;
};

Figures measure_pollers(Size size, const PollerOptions& options) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  const int pollers = size.of(5000);
  MeasuredHost host({.setup = {{"log", {{"level", "info"}}}}});
  host.control("pause");
  host.prepare_inbox(pollers, [](int index) { return event_message(payload(index), index); });
  host.fill_inbox();
  test::wait_until_equal(
      "the number of waiting jobs", [&] { return host.idle_total("waiting"); }, pollers);

  PollingClients clients(host.http_address(), pollers, options);
  const Sample start = host.sample();
  Figures figures = clients.run(std::clamp(size.of(5), 2, 5));
  const Sample span = host.sample() - start;
  figures["host_cpu_percent"] = rounded(span.host_cpu_us / span.time_us * 100);
  figures["redis_cpu_percent"] = rounded(span.redis_cpu_us / span.time_us * 100);
  figures["pss_mib"] = host.memory_mib("smaps_rollup", "Pss:");
  return figures;
}

}  // namespace

std::vector<Scenario> poller_scenarios() {
  return {{"pollers", [](Size size) { return measure_pollers(size, {}); }},
          {"pollers-reconnecting", [](Size size) { return measure_pollers(size, {.reconnect = true}); }},
          {"pollers-beside-slow",
           [](Size size) { return measure_pollers(size, {.slow_clients = size.of(1000)}); }}};
}

}  // namespace jobdock::bench
