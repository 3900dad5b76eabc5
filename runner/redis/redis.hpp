#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "model/errors.hpp"
#include "redis/connection.hpp"

namespace jobdock::runner {

class Locator;
struct Link;

// An outage that waiting will not end: the wrong kind of server, an old one, or data of a later release.
struct UnsupportedRedis : Outage {
  using Outage::Outage;
};

// Redis is at its maxmemory, and refused a command that might add to it.
struct RedisFull : Outage {
  using Outage::Outage;
};

struct LuaScript {
  // Makes a command that names the script carry it, for a server that has answered NOSCRIPT.
  void include_in(Words& command) const {
    command[0] = "EVAL";
    command[1] = source;
  }

  std::string source;
  std::string sha1;
};

// One namespace, on whichever server holds it, through a pool of connections. Thread-safe. A call that Redis
// does not carry out throws Outage. No call runs twice: one whose connection broke may or may not have run.
class Redis {
 public:
  struct Call {
    const LuaScript& script;
    Words arguments;
  };

  // How long a call waits for a Cluster to finish moving the slot.
  static constexpr Millis migration_timeout = std::chrono::seconds(2);

  // Comes before each call, and may refuse it with an Outage.
  using Guard = std::function<void()>;

  Redis(ServerAddress address, std::string_view name_space);
  // The same namespace, through connections of its own.
  Redis(const Redis& other, Guard guard);
  Redis(const Redis&) = delete;
  Redis& operator=(const Redis&) = delete;
  virtual ~Redis();

  std::string key(std::string_view name) const { return prefix_ + std::string(name); }

  Reply command(Words words);
  // For a command that blocks for under Connection::timeout. A stop request ends it with an Outage.
  Reply command(Words words, const std::stop_token& stop);

  Reply run(const LuaScript& script) { return run(script, {}); }
  // The simulation overrides it, to give scripts its own clock.
  virtual Reply run(const LuaScript& script, Words arguments);
  // In one round trip, but not as one step, and not always in order.
  std::vector<Reply> run_all(std::vector<Call> calls);

  // A connection of the caller's own, and the command that runs a script on it.
  Link connect();
  Words command_for(const Link& link, const LuaScript& script, Words arguments) const;

  // Grows whenever another server may have taken the namespace over, perhaps without the last writes.
  uint64_t generation() const;
  void next_generation();

 private:
  Link borrow();
  void give_back(Link link);
  void drop_idle();
  Reply ask(const Link& link, const Words& words, const std::stop_token& stop);
  Reply resend(Link& link, Words& words, Reply reply, const LuaScript* script, const std::stop_token& stop);

  std::string prefix_;
  std::shared_ptr<Locator> locator_;
  Guard guard_;
  std::mutex mutex_;
  std::vector<Link> idle_;
};

}  // namespace jobdock::runner
