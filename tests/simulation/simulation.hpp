// Several hosts' dispatchers on one queue, through every fault, in simulated time. A seed decides all, so a
// failure repeats.
#pragma once

#include <string>

#include "config/address.hpp"
#include "simulation/world.hpp"

namespace jobdock::simulation {

struct Result {
  int64_t steps = 0;
  size_t jobs = 0;
  std::string violation;  // empty if every guarantee held
};

// Without a `server` the queue has no rules, and Redis is a model. With one, which is emptied first, the seed
// also chooses rules, and the real scripts apply them.
Result simulate(uint32_t seed, PlantedFault planted = PlantedFault::none,
                const ServerAddress* server = nullptr);

}  // namespace jobdock::simulation
