// Several hosts' dispatchers on one queue, through every fault, in simulated time. A seed decides all, so a
// failure repeats.
#pragma once

#include <string>

#include "simulation/world.hpp"

namespace jobdock::simulation {

struct Result {
  int64_t steps = 0;
  size_t jobs = 0;
  std::string violation;  // empty if every guarantee held
};

Result simulate(uint32_t seed, PlantedFault planted = PlantedFault::none);

}  // namespace jobdock::simulation
