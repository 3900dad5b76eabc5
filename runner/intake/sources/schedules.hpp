#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "intake/sources/source.hpp"

namespace jobdock::runner {

// Sends the event of the last tick up to `now_ms`, unless some host has. Earlier ticks that nobody sent are
// left out, and logged. Safe to cut short, and to run on several hosts at once, however long one stalls.
void send_due_tick(const std::string& name, const Schedule& schedule, int64_t now_ms, Producer& producer,
                   const Log& log);

// Sends the ticks of the published schedules, by Redis's clock.
class ScheduleSource : public Source {
 public:
  std::string duty() const override { return "sending scheduled events"; }
  void step(Producer& producer, const std::stop_token& stop) override;
};

}  // namespace jobdock::runner
