// The ticks that `schedule list` shows for the ends of months, and for years that a zone's file does not
// list.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {
namespace {

using testing::Each;
using testing::EndsWith;
using testing::MatchesRegex;

class Calendar : public Deployment {
 protected:
  // Throws unless the schedule is accepted.
  Words ticks(const std::string& cron, const std::string& zone = "UTC", const Environment& environment = {}) {
    configure_events({{"schedules", {{"S", {{"cron", cron}, {"zone", zone}, {"event", "Ping"}}}}}});
    Command list = command({"schedule", "list", "--next", "30", "--json"});
    list.environment.insert(environment.begin(), environment.end());
    Words found = run(list).json().at(0).at("next");
    EXPECT_EQ(found.size(), 30);
    return found;
  }
};

TEST_F(Calendar, AStepMayBeAsLongAsItsField) {
  EXPECT_THAT(ticks("*/60 */24 * * *"), Each(EndsWith("T00:00:00.000Z")));
}

TEST_F(Calendar, LIsTheLastDayOfTheMonth) {
  EXPECT_THAT(ticks("0 0 L * *"),
              Each(MatchesRegex(".{4}-(02-2[89]|(0[469]|11)-30|(0[13578]|1[02])-31)T.*")));
}

TEST_F(Calendar, SummerTimeGoesOnAfter2037AndWithSlimZoneFiles) {
  const std::string slim = folder() / "zoneinfo";
  ASSERT_TRUE(exits(run({{"/usr/sbin/zic", "-b", "slim", "-d", slim, "/usr/share/zoneinfo/tzdata.zi"}}), 0));

  for (const Environment& environment : {Environment(), Environment{{"TZDIR", slim}}}) {
    EXPECT_THAT(ticks("0 12 1 7 *", "America/New_York", environment), Each(EndsWith("07-01T16:00:00.000Z")));
    EXPECT_THAT(ticks("0 12 1 1 *", "America/New_York", environment), Each(EndsWith("01-01T17:00:00.000Z")));
    EXPECT_THAT(ticks("0 12 1 7 *", "Australia/Sydney", environment), Each(EndsWith("07-01T02:00:00.000Z")));
  }
}

}  // namespace
}  // namespace jobdock::test
