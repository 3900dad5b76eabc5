// jobdock as another team gets it: installed, moved elsewhere, and found by CMake.
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"
#include "support/http.hpp"

namespace jobdock::test {
namespace {

class Package : public Deployment {
 protected:
  void SetUp() override {
    ASSERT_TRUE(exits(step({"cmake", "--install", build_folder(), "--prefix", folder() / "installed"}), 0));
    rename(folder() / "installed", prefix());
  }

  std::filesystem::path prefix() const { return folder() / "moved here"; }
  std::string installed_jobdock() const { return prefix() / "bin/jobdock"; }

  Exit step(const Arguments& arguments) const {
    return run({.arguments = arguments, .directory = folder().path()}, std::chrono::minutes(3));
  }

  // Builds into out/.
  testing::AssertionResult builds(const std::string& project, const std::string& setting) const {
    const Exit configured = step({"cmake", "-S", project, "-B", "out", "-DCMAKE_BUILD_TYPE=None", setting,
                                  "-DCMAKE_PREFIX_PATH=" + prefix().string()});
    return exits(configured.code == 0 ? step({"cmake", "--build", "out"}) : configured, 0);
  }
};

TEST_F(Package, LeadsToNoFolderOfTheBuild) {
  const Exit found =
      step({"grep", "--recursive", "--files-with-matches", "--binary-files=without-match", "--fixed-strings",
            "-e", source_folder(), "-e", build_folder(), "-e", folder() / "installed", prefix()});
  EXPECT_TRUE(exits(found, 1));

  const Exit linked = step({"ldd", installed_jobdock(), prefix() / "bin/jobdock-worker"});
  EXPECT_TRUE(exits(linked, 0));
  EXPECT_FALSE(mentions(linked.out, {build_folder()}));
  EXPECT_FALSE(mentions(linked.out, {"not found"}));
}

TEST_F(Package, BuildsANewPluginThatItsHostRuns) {
  ASSERT_TRUE(exits(step({installed_jobdock(), "plugin", "new", "send_mail"}), 0));
  ASSERT_TRUE(builds("send_mail", "-DBUILD_TESTING=OFF"));
  copy(folder() / "out/send_mail.so", etc() / "plugins");
  copy(folder() / "send_mail/events.d", etc() / "events.d");
  const Host host({.arguments = {installed_jobdock(), "run", "--config", etc()}});
  host.wait_for("ready");

  emit("SendMailRequested", R"({"name": "Ada"})");

  EXPECT_EQ(host.wait_for("job done").front().at("job"), "SendMail") << host.log();
  EXPECT_EQ(host.logged("hello Ada").size(), 1);
}

TEST_F(Package, ANewPluginWithSqlAndHttpIsTheManualsExampleAndGivesTheRightOutcomes) {
  ASSERT_TRUE(exits(step({installed_jobdock(), "plugin", "new", "post_order", "--with", "http,sql"}), 0));
  const std::string source = read_file(folder() / "post_order/post_order.cpp");
  EXPECT_LT(lines_of(source).size(), 30);
  EXPECT_NE(read_file(source_folder() / "docs/guides/calling-services.md").find(source), std::string::npos);
  ASSERT_TRUE(builds("post_order", "-DBUILD_TESTING=ON"));
  EXPECT_TRUE(exits(step({"out/post_order_test"}), 0, {"[  PASSED  ] 4 tests"}));

  const auto database = Database::create(Engine::mariadb);
  database->query("CREATE TABLE orders (id BIGINT, total DECIMAL(12, 2), note TEXT)");
  database->query("INSERT INTO orders VALUES (7, 12.50, NULL)");
  StandInServer erp;
  const nlohmann::json settings = {{"database", database->url()}, {"url", erp.url()}};
  const auto outcome = [&] {
    const Exit tried = cli({"plugin", "try", "out/post_order.so", "PostOrder", R"({"order_id": 7})",
                            "--settings", settings.dump(), "--json"});
    return tried.json().at("outcome");
  };

  EXPECT_EQ(outcome(), "done");
  EXPECT_EQ(erp.requests().at(0).body, R"({"id":7,"note":null,"total":"12.50"})");
  erp.answer_in_turn({{422}});
  EXPECT_EQ(outcome(), "fail");
  database->take_down();
  EXPECT_EQ(outcome(), "postpone");
}

TEST_F(Package, NewPluginsWithOneLibraryPassTheirOwnTests) {
  ASSERT_TRUE(exits(step({installed_jobdock(), "plugin", "new", "read_order", "--with", "sql"}), 0));
  ASSERT_TRUE(exits(step({installed_jobdock(), "plugin", "new", "post_order", "--with", "http"}), 0));
  EXPECT_TRUE(
      exits(step({installed_jobdock(), "plugin", "new", "other", "--with", "htpp"}), 2, {"htpp", "http"}));
  // As one file, since the headers are what takes time.
  write_file(folder() / "both.cpp", R"(#include <gtest/gtest.h>
#include <jobdock/testing.hpp>
#undef JOBDOCK_PLUGIN
#define JOBDOCK_PLUGIN(version, handler)
#include "read_order/read_order.cpp"
#include "post_order/post_order.cpp"
#include "read_order/read_order_test.cpp"
#include "post_order/post_order_test.cpp"
const jobdock_plugin* jobdock_plugin_entry() {
  static const jobdock::detail::Plugin<ReadOrder, PostOrder> plugin("1", "ReadOrder, PostOrder");
  return plugin.get();
})");

  ASSERT_TRUE(exits(
      step({"sh", "-c", R"(g++ -std=c++17 -I "$0/include" both.cpp -lgtest_main -lgtest -lPocoDataMySQL \
      -lPocoDataSQLite -lPocoData -lmariadb -lsqlite3 -lPocoNetSSL -lPocoNet -lPocoFoundation -lssl -lcrypto)",
            prefix()}),
      0));

  EXPECT_TRUE(exits(step({"./a.out"}), 0, {"[  PASSED  ] 6 tests"}));
}

TEST_F(Package, ALibraryThatIsMissingIsALinkError) {
  write_file(folder() / "lacking/lacking.c",
             "int sqlite3_sleep(int); int nap(void) { return sqlite3_sleep(1); }");
  write_file(folder() / "lacking/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
project(lacking LANGUAGES C)
find_package(jobdock REQUIRED)
jobdock_add_plugin(lacking lacking.c)
target_link_libraries(lacking PRIVATE ${LIBRARY})
)");

  EXPECT_TRUE(mentions(builds("lacking", "-DLIBRARY=").message(), {"undefined reference", "sqlite3_sleep"}));
  EXPECT_TRUE(builds("lacking", "-DLIBRARY=jobdock::sql"));
}

TEST_F(Package, IsFetchedFromGitWithoutTheHost) {
  // It holds no source of the host, which so cannot be what gets built.
  const std::filesystem::path origin = folder() / "origin";
  create_directory(origin);
  copy(source_folder() / "CMakeLists.txt", origin);
  copy(source_folder() / "sdk", origin / "sdk", std::filesystem::copy_options::recursive);
  ASSERT_TRUE(exits(step({"sh", "-ec", R"(cd origin; git init --initial-branch main; git add .
                          git -c user.name=test -c user.email=test@localhost commit --message sdk)"}),
                    0));
  ASSERT_TRUE(exits(step({installed_jobdock(), "plugin", "new", "send_mail"}), 0));
  write_file(folder() / "send_mail/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
project(send_mail LANGUAGES CXX)
include(FetchContent)
FetchContent_Declare(jobdock GIT_REPOSITORY "${URL}" GIT_TAG main)
FetchContent_MakeAvailable(jobdock)
jobdock_add_plugin(send_mail send_mail.cpp)
)");

  ASSERT_TRUE(builds("send_mail", "-DURL=file://" + origin.string()));

  EXPECT_TRUE(
      exits(cli({"plugin", "try", "out/send_mail.so", "SendMail", R"({"name": "Ada"})"}), 0, {"hello Ada"}));
}

TEST_F(Package, BuildsAProducer) {
  const std::string sanitizers = SANITIZERS;
  ASSERT_TRUE(builds(source_folder() / "tests/sdk/producer",
                     "-DCMAKE_CXX_FLAGS=" + (sanitizers.empty() ? "" : "-fsanitize=" + sanitizers)));
  start_host();

  const Exit sent = step({folder() / "out/producer", redis().url(), "Ping", "{}"});

  ASSERT_TRUE(exits(sent, 0));
  EXPECT_EQ(probe().wait_for_runs(1).front().at("event_id"), sent.out);
  // The library's exceptions must reach the program as their own types.
  EXPECT_TRUE(exits(step({folder() / "out/producer", redis().url(), "Pong", "{}"}), 2, {"Pong", "Ping"}));
}

}  // namespace
}  // namespace jobdock::test
