#include "chaos/program_watch.hpp"

#include <gmock/gmock.h>

#include <csignal>

#include "support/child_process.hpp"

namespace jobdock::chaos {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

// A shell stands for the worker.
class ChaosProgramWatch : public testing::Test {
 protected:
  ChaosProgramWatch() {
    test::wait_until("the program runs", [&] { return worker.out() == "started\n"; });
  }

  test::TempFolder folder;
  ProgramWatch watch{folder.path()};
  test::ChildProcess worker{
      {.arguments = {"sh", "-c", "(exec 9>>locks/$$; flock -s 9; echo started; exec cat hold) & wait"},
       .directory = folder.path()}};
};

TEST_F(ChaosProgramWatch, PassesAProgramThatEndsWithItsWorker) {
  EXPECT_THAT(watch.workers(), ElementsAre(worker.pid()));
  EXPECT_THAT(watch.collect(test::patience), IsEmpty());

  killpg(worker.pid(), SIGKILL);
  worker.wait();

  EXPECT_THAT(watch.collect(test::patience), ElementsAre(FieldsAre(worker.pid(), false)));
  EXPECT_THAT(watch.collect(test::patience), IsEmpty());
}

TEST_F(ChaosProgramWatch, FindsOneThatRunsOn) {
  worker.signal(SIGKILL);
  worker.wait();

  EXPECT_THAT(watch.collect(std::chrono::milliseconds(50)), ElementsAre(FieldsAre(worker.pid(), true)));
}

}  // namespace
}  // namespace jobdock::chaos
