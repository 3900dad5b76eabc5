// The Debian package's scripts, as dpkg runs them in a scratch root.
#include <unistd.h>

#include "support/assertions.hpp"

namespace jobdock::test {
namespace {

namespace fs = std::filesystem;

class MaintainerScripts : public testing::Test {
 protected:
  void SetUp() override {
    const fs::path source = source_folder();
    ASSERT_TRUE(
        exits(run({{source / "tests/system/scratch_debian.sh", folder.path(), source / "packaging"}}), 0));
    install();
  }

  // dpkg changes into the root before it runs a script, so that none can touch this machine.
  void dpkg(const std::string& action, const std::string& subject) const {
    Arguments words{"dpkg", "--root", root, "--log", folder / "log", "--force-unsafe-io", action, subject};
    if (geteuid() != 0) words.insert(words.begin(), {"unshare", "--map-root-user"});
    const Exit exit = run(
        {.arguments = words, .environment = {{"PATH", "/usr/sbin:/usr/bin:/sbin:/bin"}, {"LC_ALL", "C"}}});
    EXPECT_TRUE(exits(exit, 0));
    EXPECT_FALSE(mentions(exit.err, {"error"}));
  }

  void install() const { dpkg("--install", folder / "jobdock.deb"); }

  // As `systemctl enable --now` does.
  void enable_and_start() const {
    create_symlink("/lib/systemd/system/jobdock.service", link);
    write_file(root / "run/active", "started\n");
  }

  bool is_enabled() const { return is_symlink(link); }
  // Since the unit was last stopped.
  size_t starts() const { return lines_of(read_file(root / "run/active")).size(); }

  TempFolder folder;
  const fs::path root = folder / "root";
  const fs::path link = root / "etc/systemd/system/multi-user.target.wants/jobdock.service";
};

TEST_F(MaintainerScripts, AUnitThatWasEnabledRunsAgainAfterARemovalAndAnInstall) {
  enable_and_start();

  dpkg("--remove", "jobdock");
  EXPECT_EQ(starts(), 0);
  install();

  EXPECT_TRUE(is_enabled());
  EXPECT_EQ(starts(), 1);
}

TEST_F(MaintainerScripts, NoInstallEnablesOrStartsAUnitThatNobodyEnabled) {
  install();
  EXPECT_EQ(starts(), 0);
  dpkg("--remove", "jobdock");
  install();

  EXPECT_FALSE(is_enabled());
  EXPECT_EQ(starts(), 0);
}

TEST_F(MaintainerScripts, AnUpgradeRestartsTheHostAndAPurgeLeavesOnlyItsData) {
  enable_and_start();
  write_file(root / "var/lib/jobdock/jobdock.db", "rows");

  install();
  EXPECT_EQ(starts(), 2);
  dpkg("--purge", "jobdock");

  EXPECT_FALSE(is_enabled());
  EXPECT_EQ(starts(), 0);
  EXPECT_FALSE(exists(root / "etc/jobdock"));
  EXPECT_EQ(read_file(root / "var/lib/jobdock/jobdock.db"), "rows");
}

}  // namespace
}  // namespace jobdock::test
