// A Redis that lacks commands or forbids them, as those of clouds do. A host works, or says at once why not.
#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

Arguments without(const Words& commands, Arguments options = {}) {
  for (const std::string& command : commands)
    options.insert(options.end(), {"--rename-command", command, ""});
  return options;
}

// Redis takes the renamings in order, so the name must be free first.
Arguments with_echo_as(const std::string& command, Arguments options = {}) {
  options = without({command}, options);
  options.insert(options.end(), {"--rename-command", "ECHO", command});
  return options;
}

// ECHO takes any one argument and refuses two, as AUTH does on a server with no users.
Arguments without_acl() {
  return with_echo_as("AUTH", without({"ACL"}));
}

class HostedRedis : public Deployment {
 protected:
  void expect_to_serve(const std::string& url) {
    configure({{"redis", url}});
    const Host& host = start_host();

    emit("Ping", "{}");
    emit("Ping", R"({"do": "fail"})");

    wait_for_queue({{"done", 1}, {"failed", 1}});
    wait_for_failed(1);
    EXPECT_FALSE(mentions(host.log(), {"is waiting"}));
  }

  Exit run_on(const std::string& url) const {
    configure({{"redis", url}});
    return cli({"run"});
  }
};

TEST_F(HostedRedis, NeedsNoHello) {
  const RedisServer server(without({"HELLO"}, {"--requirepass", "s3cret"}));

  expect_to_serve("redis://:s3cret@" + server.address());
}

TEST_F(HostedRedis, NeedsNoCommandThatShowsOrSteersTheServer) {
  const RedisServer server(without({"HELLO", "INFO", "CONFIG", "ROLE", "ACL", "CLIENT", "CLUSTER", "COMMAND",
                                    "SCRIPT", "FUNCTION", "SELECT", "KEYS", "SCAN", "MEMORY", "MULTI"}));

  expect_to_serve(server.url());
}

TEST_F(HostedRedis, WithoutHelloAClusterIsStillKnownAndNeedNotListItsNodes) {
  for (const Words& hidden : {Words{"HELLO"}, Words{"HELLO", "INFO"}}) {
    const ReservedPort bus;
    const RedisServer node(
        without(hidden, {"--cluster-enabled", "yes", "--cluster-port", std::to_string(bus.number())}));
    node.call({"CLUSTER", "ADDSLOTSRANGE", "0", "16383"});
    node.call({"ACL", "SETUSER", "default", "-cluster|slots"});
    wait_until("the Cluster is up", [&] { return mentions(node.call({"CLUSTER", "INFO"}), {"state:ok"}); });

    // Only a Cluster may be given two hosts.
    configure({{"redis", node.url() + "," + node.address()}});
    EXPECT_TRUE(exits(cli({"emit", "Ping", "{}"}), 0));
  }
}

TEST_F(HostedRedis, WithoutAclGetsThePasswordAlone) {
  const RedisServer server(without_acl());

  expect_to_serve("redis://:s3cret@" + server.address());

  const std::string calls = server.call({"INFO", "commandstats"});
  EXPECT_TRUE(std::regex_search(calls, std::regex("cmdstat_echo:calls=[1-9].*rejected_calls=0"))) << calls;
}

TEST_F(HostedRedis, WithoutAclAUserNameStopsTheHostAndThePasswordIsNotShown) {
  for (const Arguments& options : {without_acl(), without({"AUTH"})}) {
    const RedisServer server(options);

    const Exit exit = run_on("redis://jobdock:s3cret@" + server.address());

    EXPECT_TRUE(exits(exit, 1, {"user name", "redis://:PASSWORD@HOST"}));
    EXPECT_FALSE(mentions(exit.err, {"s3cret"}));
  }
}

TEST_F(HostedRedis, APasswordThatTheServerDoesNotWantDoesNoHarm) {
  expect_to_serve("redis://:s3cret@" + redis().address());
}

TEST_F(HostedRedis, AMissingCommandStopsTheHostAndIsNamed) {
  for (const Words& missing : {Words{"EVAL"}, Words{"EVALSHA"}, Words{"BLMOVE", "SUBSCRIBE", "TIME"}}) {
    const RedisServer server(without(missing));

    EXPECT_TRUE(exits(run_on(server.url()), 1, missing));
    EXPECT_EQ(server.call({"DBSIZE"}), 0);
  }
}

TEST_F(HostedRedis, ScriptsThatAreRefusedInOtherWordsStopTheHost) {
  const RedisServer server(with_echo_as("EVAL"));

  EXPECT_TRUE(exits(run_on(server.url()), 1, {"needs EVAL"}));
}

TEST_F(HostedRedis, AnAclWithoutTheChannelsOrTheKeysStopsTheHost) {
  redis().call({"ACL", "SETUSER", "deaf", "on", ">s3cret", "~*", "resetchannels", "+@all"});
  redis().call({"ACL", "SETUSER", "stranger", "on", ">s3cret", "~other:*", "&*", "+@all"});

  EXPECT_TRUE(exits(run_on("redis://deaf:s3cret@" + redis().address()), 1, {"ACL", "channels", "SUBSCRIBE"}));
  EXPECT_TRUE(exits(run_on("redis://stranger:s3cret@" + redis().address()), 1, {"ACL", "NOPERM"}));
}

TEST_F(HostedRedis, ADatabaseThatItLacksStopsTheHost) {
  const RedisServer server({"--databases", "1"});

  EXPECT_TRUE(exits(run_on(server.url() + "/3"), 1, {"no database 3", "namespace"}));
}

TEST_F(HostedRedis, TooManyClientsIsWaitedOut) {
  RedisClient only(redis().address());
  only.call({"CONFIG", "SET", "maxclients", "1"});
  const Host& host = launch_host();
  host.wait_for_words({"is waiting"});

  only.call({"CONFIG", "SET", "maxclients", "1000"});

  EXPECT_EQ(host.wait_for("ready").size(), 1);
}

TEST_F(HostedRedis, RunsMoreQueuesThanItAllowsClients) {
  redis().call({"CONFIG", "SET", "maxclients", "20"});
  nlohmann::json bindings;
  for (const std::string& number : numbers(30)) {
    bindings["queues"]["q" + number] = {{"workers", 1}};
    bindings["events"]["Wide"]["listeners"]["L" + number] = {{"job", "Tally"}, {"queue", "q" + number}};
  }
  configure_events(bindings);
  const Host& host = start_host();

  emit("Wide", "1");

  EXPECT_EQ(probe().wait_for_tally(30).size(), 30);
  EXPECT_FALSE(mentions(host.log(), {"is waiting"}));
}

TEST_F(HostedRedis, ReplicasAreWarnedOfEvenIfTheSettingsAreHidden) {
  const RedisServer primary(without({"CONFIG"}, {"--repl-diskless-sync-delay", "0"}));
  const std::string address = primary.address();
  redis().call({"REPLICAOF", "127.0.0.1", address.substr(address.find(':') + 1)});
  wait_until("the replica follows", [&] { return !primary.call({"ROLE"}).at(2).empty(); });
  configure({{"redis", primary.url()}});

  EXPECT_TRUE(mentions(start_host().log(), {"does not show its settings", "has replicas"}));
}

// Every word in capitals that a script quotes, or that the store sends as a command.
std::set<std::string> capitals_in_the_store() {
  const std::regex quoted(R"('([A-Z]{3,})'|(?:command|exchange)\(\{"([A-Z]+)\")");
  std::set<std::string> words;
  for (const char* folder : {"runner/redis", "runner/store"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(source_folder() / folder)) {
      const std::string text = file.is_regular_file() ? read_file(file) : "";
      for (std::sregex_iterator match(text.begin(), text.end(), quoted), end; match != end; ++match) {
        words.insert(match->str(1) + match->str(2));
      }
    }
  }
  return words;
}

TEST_F(HostedRedis, EachCommandThatTheSourcesUseIsCheckedAtStart) {
  const std::set<std::string> needed_to_ask{"EVAL", "GET"};
  const std::set<std::string> optional{"CLUSTER", "HELLO", "INFO", "PING", "SCAN", "SELECT"};
  redis().call({"ACL", "SETUSER", "few", "on", ">s3cret", "~*", "&*", "+eval", "+get"});

  const Exit exit = run_on("redis://few:s3cret@" + redis().address());

  int commands = 0;
  for (const std::string& word : capitals_in_the_store()) {
    if (needed_to_ask.contains(word) || optional.contains(word)) continue;
    if (redis().call({"COMMAND", "INFO", word}).at(0).is_null()) continue;
    ++commands;
    EXPECT_TRUE(std::regex_search(exit.err, std::regex(" " + word + "[,;]")))
        << word << " is missing from runner/store/server_checks.cpp";
  }
  EXPECT_GT(commands, 30);
}

}  // namespace
}  // namespace jobdock::test
