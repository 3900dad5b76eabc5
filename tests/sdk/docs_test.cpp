// Runs the code of docs/guides/plugins.md and docs/start/tutorial.md as it stands there.
#include <cstdlib>
#include <regex>

#include "support/assertions.hpp"
#include "support/child_process.hpp"

namespace jobdock::test {
namespace {

struct Block {
  std::string language;
  std::string text;
};

std::vector<Block> fenced_blocks(const std::string& page) {
  std::vector<Block> blocks;
  bool inside = false;
  for (const std::string& line : lines_of(read_file(source_folder() / "docs" / page))) {
    if (line.starts_with("```")) {
      inside = !inside;
      if (inside) blocks.push_back({.language = line.substr(3)});
    } else if (inside) {
      blocks.back().text += line + '\n';
    }
  }
  return blocks;
}

// A reader's shell: an empty folder, and jobdock in the PATH.
class Docs : public testing::Test {
 protected:
  Exit shell(const std::string& script, const std::string& input = "") const {
    const std::string path = (build_folder() / "bin").string() + ":" + std::getenv("PATH");
    return run({.arguments = {"bash", "-euo", "pipefail", "-c", "unset JOBDOCK_CONFIG\n" + script},
                .input = input,
                .environment = {{"PATH", path}, {"JOBDOCK", source_folder()}},
                .directory = folder.path()},
               std::chrono::minutes(4));
  }

  // The block of docs/guides/plugins.md that holds `words`.
  static std::string example(const std::string& words) {
    for (const Block& block : fenced_blocks("guides/plugins.md")) {
      if (block.text.find(words) != std::string::npos) return block.text;
    }
    throw std::runtime_error("docs/guides/plugins.md has no example with " + words);
  }

  TempFolder folder;
};

TEST_F(Docs, TheFirstPluginBuildsWithOneCommandAndRunsAlsoUnderGdb) {
  write_file(folder / "greet.cpp", example("struct Greet"));
  ASSERT_TRUE(exits(shell(example("greet.cpp -o greet.so")), 0));

  EXPECT_TRUE(exits(shell(example("jobdock plugin try greet.so")), 0, {"hello Ada", "done"}));
  EXPECT_TRUE(exits(shell("jobdock plugin try greet.so Greet '{}'"), 0, {"discard", "nobody to greet"}));

  // LeakSanitizer cannot work in a traced process.
  const Exit debugged = shell("export ASAN_OPTIONS=detect_leaks=0\n" + example("gdb -ex"), "print job\n");
  EXPECT_TRUE(exits(debugged, 0, {"hit Breakpoint 1", "Greet::run", "greet.cpp:5", "$1 = "}));
}

TEST_F(Docs, TheReadmesPluginFitsItsBindingsAndRuns) {
  const std::vector<Block> blocks = fenced_blocks("../README.md");
  const auto first = [&](const std::string& language) {
    return std::ranges::find(blocks, language, &Block::language)->text;
  };
  write_file(folder / "shop.cpp", first("cpp"));
  write_file(folder / "etc/events.json", first("json"));

  EXPECT_TRUE(exits(shell(R"(mkdir etc/plugins
      g++ -std=c++17 -shared -fPIC -I "$JOBDOCK/sdk/include" shop.cpp -o etc/plugins/shop.so
      jobdock check
      jobdock plugin try etc/plugins/shop.so UpdateStat '{"order_id": 1042}')"),
                    0, {"counting order 1042"}));
}

TEST_F(Docs, TheBatchHandlerPassesItsTest) {
  write_file(folder / "add_up.cpp", example("struct AddUp") + example("TEST(AddUp"));

  EXPECT_TRUE(
      exits(shell(R"(g++ -std=c++17 -I "$JOBDOCK/sdk/include" add_up.cpp -lgtest_main -lgtest; ./a.out)"), 0,
            {"[  PASSED  ] 1 test"}));
}

TEST_F(Docs, ThePluginInCRuns) {
  write_file(folder / "hello.c", example("jobdock_plugin_entry"));

  EXPECT_TRUE(exits(shell(example("hello.c -o hello.so")), 0, {"hello from C", "done"}));
}

// Each `text` block shows parts of the output of the commands before it, with " ... " for what it omits.
TEST_F(Docs, TheTutorialLeadsFromANewPluginToItsSecondVersion) {
  std::string script = "export CMAKE_BUILD_TYPE=None\n";  // optimizing would only make the test slow
  std::vector<std::string> shown;
  for (const Block& block : fenced_blocks("start/tutorial.md")) {
    if (block.language == "sh") {
      shown.emplace_back();
      script += "{\n" + block.text + "} > output" + std::to_string(shown.size()) + "\n";
    } else {
      ASSERT_EQ(block.language, "text");
      shown.at(shown.size() - 1) = std::regex_replace(block.text, std::regex(R"( \.\.\. )"), "\n");
    }
  }
  ASSERT_NE(script.find("jobdock reload"), std::string::npos);

  ASSERT_TRUE(exits(shell(script), 0)) << read_file(folder / "host.log");

  for (size_t step = 0; step < shown.size(); ++step) {
    EXPECT_TRUE(mentions(read_file(folder / ("output" + std::to_string(step + 1))), lines_of(shown[step])));
  }
}

}  // namespace
}  // namespace jobdock::test
