// What monitors tell each other through Redis, as JSON. The reader may be of another release: fields are
// only ever added, and one that is missing keeps its default.
#pragma once

#include <string>
#include <vector>

#include "monitor/depth_slope.hpp"
#include "monitor/host_figures.hpp"
#include "monitor/notice.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {

std::string encode_host_figures(const HostFigures& figures);
FleetFigures read_fleet_figures(Redis& redis);

std::string encode_slopes(const DepthSlopes& slopes);
// Those that a leader saved last, however long ago.
DepthSlopes read_slopes(Redis& redis);

std::string encode_alert_state(const AlertState& state);
// Text that cannot be read is an empty one, so that it cannot stop the alerts for good.
AlertState decode_alert_state(const std::string& text);

// Those that are firing, oldest first.
std::vector<Incident> open_incidents(Redis& redis);

}  // namespace jobdock::runner
