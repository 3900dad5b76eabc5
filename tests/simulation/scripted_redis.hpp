// A real Redis with the real scripts, whose clock and notifications are the simulation's.
#pragma once

#include <map>

#include "redis/redis.hpp"
#include "simulation/world.hpp"

namespace jobdock::simulation {

inline const std::string simulated_queue = "q";

class ScriptedRedis final : public SimulatedRedis, public Redis {
 public:
  ScriptedRedis(World& world, const ServerAddress& server);

  using Redis::run;
  Reply run(const LuaScript& script, Words arguments) override;

  QueueReply carry_out(const QueueRequest& request) override;
  bool renew(const std::string& lease, Millis length, bool is_new) override;
  void reap_expired(const std::string& own) override;
  void end_lease(const std::string& lease) override;
  void pause(bool is_paused) override;
  void scale(int workers) override;
  bool has_jobs_to_start() override;

  int concurrency = 0;  // the queue's

 private:
  World& world_;
  std::map<const LuaScript*, LuaScript> adapted_;
  std::optional<bool> has_jobs_to_start_;  // since the last script that may write
};

}  // namespace jobdock::simulation
