// One connection to Redis: Poco's protocol types over a socket of our own, because Poco::Redis::Client
// stalls on commands over 1 KiB and can take a cut reply for a whole one.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/address.hpp"
#include "model/units.hpp"

namespace jobdock::runner {

struct Reply {
  enum class Kind : uint8_t { nil, integer, text, list, error };

  Kind kind = Kind::nil;
  int64_t integer = 0;
  std::string text;
  std::vector<Reply> list;

  bool is_nil() const { return kind == Kind::nil; }
  const Reply& operator[](size_t index) const { return list.at(index); }
  Reply& operator[](size_t index) { return list.at(index); }
  std::vector<std::string> texts() const {
    std::vector<std::string> all(list.size());
    for (size_t at = 0; at < list.size(); ++at) all[at] = list[at].text;
    return all;
  }
};

using Words = std::vector<std::string>;

// Every network failure throws Outage, after which the connection is of no more use.
class Connection {
 public:
  static constexpr Millis timeout = std::chrono::seconds(5);

  explicit Connection(const ServerAddress& address);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // In one write.
  void send(const std::vector<Words>& commands);
  Reply receive();

  // The same in steps that never wait: flush() sends what it can of the commands that were posted.
  void post(const Words& words);
  void flush();
  bool has_unsent() const { return !unsent_.empty(); }
  std::optional<Reply> try_receive();

  int fd() const;
  // Whether a reply, or the end of the connection, has arrived.
  bool has_input() const;
  // Whether bytes were read that receive() has not returned yet, which polling fd() does not show.
  bool has_buffered_input() const;
  // Makes a receive() on another thread fail at once.
  void interrupt() const;

 private:
  class Stream;

  std::string server_;  // for messages
  std::unique_ptr<Stream> stream_;
  std::deque<std::string> unsent_;
  size_t sent_bytes_ = 0;  // of the first of those
};

}  // namespace jobdock::runner
