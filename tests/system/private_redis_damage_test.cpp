// The private Redis, with files that a power cut or a bad disk has left behind.
#include <csignal>
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

// It starts with a stopped host, whose Redis holds three delayed jobs.
class PrivateRedisDamage : public Deployment {
 protected:
  PrivateRedisDamage() {
    redis().stop();
    configure({{"redis", "private"}});
    const Host& host = start_host();
    enqueue_all("Probe", {"1", "2", "3"}, {"--delay", "1h"});
    host.stop();
  }

  fs::path home() const { return folder() / "var/redis"; }
  fs::path file(const std::string& suffix) const {
    return home() / ("appendonlydir/appendonly.aof." + suffix);
  }
  nlohmann::json call(const Arguments& command) const {
    return RedisClient(home() / "redis.sock").call(command);
  }

  void expect_repair(const fs::path& torn_file, const std::string& end) {
    const std::string torn = read_file(torn_file) + end;
    write_file(torn_file, torn);

    const Host& host = start_host();

    EXPECT_EQ(queue().at("delayed"), 3);
    EXPECT_EQ(call({"EXISTS", "unconfirmed"}), 0);
    const auto warning = nlohmann::json::parse(host.wait_for_words({"warn", "torn end"}));
    EXPECT_TRUE(read_file(warning.at("copy").get<std::string>()) == torn);
    host.stop();
  }

  void expect_refusal(const fs::path& damaged_file, const std::string& damaged) const {
    const std::string sound = read_file(damaged_file);
    write_file(damaged_file, damaged);

    EXPECT_TRUE(
        exits(cli({"run"}), 1, {"cannot start", "backup", "redis-check-aof --fix", file("manifest")}));

    EXPECT_TRUE(read_file(damaged_file) == damaged);
    write_file(damaged_file, sound);
  }

  std::string with_a_hole() const {
    std::string bytes = read_file(file("1.incr.aof"));
    return bytes.replace(bytes.find("*1\r\n$5\r\nMULTI"), 8, 8, '\0');
  }
};

TEST_F(PrivateRedisDamage, ZerosAtTheEndAreCutOffAndACopyIsKept) {
  expect_repair(file("1.incr.aof"), std::string(512, '\0'));

  EXPECT_FALSE(mentions(start_host().log(), {"torn end"}));
}

TEST_F(PrivateRedisDamage, AWriteMayBeTornAnywhere) {
  const std::string set = "*3\r\n$3\r\nSET\r\n$11\r\nunconfirmed\r\n$4\r\n";
  // The first is as long as a whole command, and the second leaves a CRLF across two of the steps of the
  // search.
  for (const std::string& end : {set + "va\0\0\0\0"s, std::string(65'535, '\0'), "stale bytes"s,
                                 "*1\r\n$5\r\nMULTI\r\n" + set + "vals\r\n*1\r\n$4\r\nEX\0\0\0\0\0\0"s}) {
    expect_repair(file("1.incr.aof"), end);
  }
}

TEST_F(PrivateRedisDamage, TheFileThatARewriteBeganIsTheOneRepaired) {
  const Host& host = start_host();
  call({"BGREWRITEAOF"});
  wait_until("the old file is gone", [&] { return !exists(file("1.incr.aof")); });
  host.stop();

  expect_repair(file("2.incr.aof"), std::string(512, '\0'));
}

TEST_F(PrivateRedisDamage, DamageElsewhereStopsTheHostAndChangesNothing) {
  expect_refusal(file("1.incr.aof"), with_a_hole());
  expect_refusal(file("1.base.rdb"), std::string(100, '\0'));
  expect_refusal(file("manifest"), "");
  expect_refusal(file("manifest"), "file gone.aof seq 1 type i\n");

  start_host();
  EXPECT_EQ(queue().at("delayed"), 3);
}

TEST_F(PrivateRedisDamage, TheRemedyThatIsNamedWorks) {
  write_file(file("1.incr.aof"), with_a_hole());
  const std::string error = cli({"run"}).err;
  const size_t start = error.find('`') + 1;

  const Exit remedy =
      run({.arguments = {"sh", "-c", error.substr(start, error.find('`', start) - start)}, .input = "y\n"});

  ASSERT_TRUE(exits(remedy, 0)) << error;
  start_host();
}

TEST_F(PrivateRedisDamage, ARunningHostEndsIfItsServerCannotStartAgain) {
  const Host& host = start_host();
  const std::string info = call({"INFO", "server"});
  const std::string field = "process_id:";
  write_file(file("1.base.rdb"), "damaged");

  kill(std::stoi(info.substr(info.find(field) + field.size())), SIGKILL);

  const Exit exit = host.process().wait();
  EXPECT_EQ(exit.code, 1);
  EXPECT_TRUE(mentions(lines_of(exit.err).back(), {"cannot start", "redis-check-aof"}));
}

}  // namespace
}  // namespace jobdock::test
