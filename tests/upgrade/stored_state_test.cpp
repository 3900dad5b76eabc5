// Each folder of records/ is what one release stored, by `scripts/test-upgrade --record`. Never change one.
#include "upgrade/stored_state.hpp"

namespace jobdock::test {
namespace {

using Record = std::tuple<std::string, Engine>;

class RecordedRelease : public testing::WithParamInterface<Record>, public StoredState {
 protected:
  RecordedRelease() : StoredState(std::get<Engine>(GetParam())) {}
};

TEST_P(RecordedRelease, OpensWholeAndEveryJobGoesOn) {
  const auto& [release, engine] = GetParam();
  load(source_folder() / "tests/upgrade/records" / release / name_of(engine));

  expect_all_to_go_on();
}

std::vector<std::string> releases() {
  std::vector<std::string> names;
  for (const auto& folder : std::filesystem::directory_iterator(source_folder() / "tests/upgrade/records")) {
    names.push_back(folder.path().filename());
  }
  return names;
}

std::string name_of_record(const testing::TestParamInfo<Record>& record) {
  return std::get<std::string>(record.param) + "_" + name_of(std::get<Engine>(record.param));
}

INSTANTIATE_TEST_SUITE_P(Each, RecordedRelease,
                         testing::Combine(testing::ValuesIn(releases()),
                                          testing::Values(Engine::mariadb, Engine::sqlite)),
                         name_of_record);

}  // namespace
}  // namespace jobdock::test
