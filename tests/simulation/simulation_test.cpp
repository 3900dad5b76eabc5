// For other seeds, or many more:
//
//   JOBDOCK_SEEDS=1-100000 build/bin/simulation-tests --gtest_filter=Simulation.Keeps*
#include "simulation/simulation.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>
#include <sstream>

namespace jobdock::simulation {
namespace {

TEST(Simulation, KeepsEveryGuaranteeAtEveryStep) {
  const char* chosen = std::getenv("JOBDOCK_SEEDS");
  std::istringstream seeds(chosen != nullptr ? chosen : "1-100");
  uint32_t first = 0;
  uint32_t last = 0;
  ASSERT_TRUE((seeds >> first).ignore() >> last) << "write JOBDOCK_SEEDS as FIRST-LAST";

  Result total;
  for (uint32_t seed = first; seed <= last; ++seed) {
    const Result result = simulate(seed);
    ASSERT_EQ(result.violation, "");
    total.steps += result.steps;
    total.jobs += result.jobs;
  }
  std::cout << total.steps << " steps, " << total.jobs << " jobs\n";
}

TEST(Simulation, RepeatsExactlyForOneSeed) {
  EXPECT_EQ(simulate(7).steps, simulate(7).steps);
  EXPECT_NE(simulate(7).steps, simulate(8).steps);
}

struct Planted {
  const char* name;
  PlantedFault fault;
  const char* guarantee;  // a pattern
};

class PlantedFaults : public testing::TestWithParam<Planted> {};

INSTANTIATE_TEST_SUITE_P(
    , PlantedFaults,
    testing::Values(Planted{"RedisIgnoresEpochs", PlantedFault::redis_ignores_epochs,
                            "every job ends|sure of|their order"},
                    Planted{"WorkersIgnoreTheLease", PlantedFault::workers_ignore_the_lease, "lease"},
                    Planted{"WorkersHideTheirJobs", PlantedFault::workers_hide_their_jobs,
                            "stays held|its outcome|lease that holds"},
                    Planted{"AHeldJobGoesUnreported", PlantedFault::a_held_job_goes_unreported,
                            "every job ends|their order"},
                    Planted{"AcksAreDropped", PlantedFault::acks_are_dropped,
                            "every job ends|its outcome|their order"},
                    Planted{"JobsGoBackInReverse", PlantedFault::jobs_go_back_in_reverse, "their order"},
                    Planted{"BusyKeysCountAsAcquired", PlantedFault::busy_keys_count_as_acquired, "key"},
                    Planted{"NotificationsAreDropped", PlantedFault::notifications_are_dropped, "idle host"}),
    [](const auto& planted) { return planted.param.name; });

TEST_P(PlantedFaults, AreCaught) {
  std::string violation;
  for (uint32_t seed = 1; seed <= 100 && violation.empty(); ++seed)
    violation = simulate(seed, GetParam().fault).violation;
  EXPECT_THAT(violation, testing::ContainsRegex(GetParam().guarantee));
}

}  // namespace
}  // namespace jobdock::simulation
