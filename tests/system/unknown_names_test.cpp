// What a user is told of a name that does not exist.
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {
namespace {

using UnknownNames = Deployment;

TEST_F(UnknownNames, AFarOneGetsTheChoicesAndNoSuggestion) {
  const Exit event = cli({"emit", "OrderPaid", "{}"});
  const Exit command = cli({"queue", "frobnicate"});
  configure_events(R"({"events": {"Ping": {"listeners": {"OnPing": {"remarks": "new"}}}}})"_json);
  const Exit key = cli({"check"});

  EXPECT_TRUE(exits(event, 2, {R"(the only choice is "Ping")"}));
  EXPECT_TRUE(exits(command, 2, {R"("pause")", R"("resume")"}));
  EXPECT_TRUE(exits(key, 2, {R"(unknown key "remarks")", R"("job")", R"("queue")", R"("delay")"}));
  EXPECT_FALSE(mentions(event.err + command.err + key.err, {"did you mean"}));
}

}  // namespace
}  // namespace jobdock::test
