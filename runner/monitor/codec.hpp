// What monitors tell each other through Redis, as JSON. The reader may be of another release: fields are
// only ever added, and one that is missing keeps its default.
#pragma once

#include <string>
#include <vector>

#include "monitor/depth_slope.hpp"
#include "monitor/notice.hpp"
#include "monitor/pulse.hpp"
#include "store/redis.hpp"

namespace jobdock::runner {

std::string encode_pulse(const Pulse& pulse);
FleetPulse read_fleet_pulse(Redis& redis);

std::string encode_slopes(const DepthSlopes& slopes);
// Those that a keeper of the watch saved last, however long ago.
DepthSlopes read_slopes(Redis& redis);

std::string encode_handover(const Handover& handover);
// Text that cannot be read is an empty one, so that it cannot stop the alerts for good.
Handover decode_handover(const std::string& text);

// Those that are firing, oldest first.
std::vector<Incident> open_incidents(Redis& redis);

}  // namespace jobdock::runner
