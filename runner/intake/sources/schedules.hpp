#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "intake/producer.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

// Sends the event of the last tick up to `now_ms`, unless some host has. Earlier ticks that nobody sent are
// left out, and logged. Safe to cut short, and to run on several hosts at once, however long one stalls.
void send_due_tick(const std::string& name, const Schedule& schedule, int64_t now_ms, Producer& producer,
                   const Log& log);

// Sends the ticks of the published schedules, by Redis's clock, for as long as it lives.
class Scheduler {
 public:
  Scheduler(Redis& redis, const Log& log);

 private:
  void step(const std::stop_token& stop);

  Producer producer_;
  const Log& log_;
  Loop loop_;
};

}  // namespace jobdock::runner
