// Three hosts under load, through deploys and faults in an order that a seed decides. To try others:
//
//   JOBDOCK_SEED=7 build/bin/system-tests --gtest_filter='RandomDeploys.*'
#include <cstdlib>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "system/several_hosts.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

// A release has a number, which is both its plugin's version and the mark of its routes.
class RandomDeploys : public SeveralHosts {
 protected:
  RandomDeploys() {
    configure({{"lease", "1s"}});
    configure_events(R"({"events": {"Ping": {"listeners": {"OnPing": {"job": "Tally"}}}}})"_json);
    give(0, all_);
    for (const std::string& name : all_) bring_up(name);
    redis().call({"SAVE"});
    producer_ = std::jthread([this](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
        const std::scoped_lock lock(sending_);
        push_to_inbox(json{{"event", "Ping"}, {"data", ++sent_}}.dump());
      }
    });
  }

  void take(const std::string& step) {
    if (step == "reload") deploy(++newest_, all_, {"reload"});
    if (step == "partial copy") deploy(++newest_, {any_live(), any_of(all_)}, {"reload"});
    if (step == "canary")
      deploy(++newest_, {any_live(), any_of(all_), any_of(all_)}, {"reload", "--canary", "20"});
    if (step == "catching up") deploy(newest_, all_, {"reload"});
    if (step == "promotion") promote();
    if (step == "rollback") roll_back();
    if (step == "restart") restart(false);
    if (step == "restart on old files") restart(true);
    if (step == "kill") kill_one();
    if (step == "snapshot") redis().call({"SAVE"});
    if (step == "restore") restore_redis();
  }

  void expect_all_to_hold() {
    wait_until_equal(
        "what is wrong", [&] { return fault(); }, "");
    const std::scoped_lock lock(sending_);
    wait_until_all_have_run();
  }

  std::mt19937 random{std::getenv("JOBDOCK_SEED") != nullptr ? std::stoul(std::getenv("JOBDOCK_SEED")) : 1};

 private:
  std::string any_of(const Words& names) { return names[random() % names.size()]; }
  std::string any_live() {
    return std::next(loaded_.begin(), static_cast<ptrdiff_t>(random() % loaded_.size()))->first;
  }

  void give(int release, const Words& names) {
    mark_routes(std::to_string(release));
    ship(std::to_string(release), names);
    for (const std::string& name : names) files_[name] = release;
  }

  void bring_up(const std::string& name) {
    start(name);
    loaded_[name] = files_[name];
  }

  void deploy(int release, const Words& names, const Arguments& reload) {
    give(release, names);
    for (const json& canary : plugin_entries("probe", "canary")) {
      const int version = std::stoi(canary.at("version").get<std::string>());
      if (files_[name_of(canary.at("host"))] == release && version != release) ended_.insert(version);
    }
    // A busy machine may cost a host its short lease, and the command with it.
    wait_until("every host has reloaded", [&] {
      const json hosts = cli_json(reload).at("hosts");
      return hosts.size() == loaded_.size() &&
             std::ranges::all_of(hosts, [](const json& report) { return report.at("answered").get<bool>(); });
    });
    for (auto& [name, routes] : loaded_) routes = files_[name];
    plugin_ranks_[release] = ++clock_;
  }

  void promote() {
    const int build = newest_good_build(cli_json({"plugin", "list"}));
    if (cli({"plugin", "promote", "probe"}).code != 0) return;
    plugin_ranks_[build] = ++clock_;
    ended_.erase(build);
  }

  void roll_back() {
    const int build = newest_good_build(cli_json({"plugin", "list"}));
    if (cli({"plugin", "rollback", "probe"}).code == 0) bad_.insert(std::to_string(build));
  }

  // A host that is down comes first.
  void restart(bool on_old_files) {
    const auto down =
        std::ranges::find_if(all_, [&](const std::string& name) { return !loaded_.contains(name); });
    const std::string name = down != all_.end() ? *down : any_live();
    if (loaded_.contains(name)) host(name).stop();
    if (on_old_files) give(0, {name});
    bring_up(name);
  }

  void kill_one() {
    if (loaded_.size() == 1) return;
    const std::string name = any_live();
    host(name).kill();
    loaded_.erase(name);
  }

  // A snapshot lacks what was sent after it, so that has run by then. What it holds runs again.
  void restore_redis() {
    const std::scoped_lock lock(sending_);
    wait_until_all_have_run();
    redis().stop();
    redis().start();
  }

  void wait_until_all_have_run() {
    const auto distinct = [&] {
      const Words ran = probe().tally();
      return std::set(ran.begin(), ran.end()).size();
    };
    wait_until_equal("the number of jobs that have run", distinct, sent_);
  }

  // Of those that live hosts have; -1 if all are bad.
  int newest_good_build(const json& plugins) {
    std::tuple<bool, int, int> best{false, -1, -1};
    for (const json& entry : plugins) {
      if (entry.at("state") == "refused" || bad_.contains(entry.at("version"))) continue;
      const int build = std::stoi(entry.at("version").get<std::string>());
      best = std::max(best, {!ended_.contains(build), plugin_ranks_[build], build});
    }
    return std::get<2>(best);
  }

  // Empty if there is none.
  std::string fault() {
    const json running = versions();
    if (running.size() != loaded_.size()) return "the live hosts are " + running.dump();
    int routes = 0;
    for (const auto& [name, release] : loaded_) routes = std::max(routes, release);
    if (mark_in_force() != std::to_string(routes)) return "the routes are those of " + mark_in_force();
    if (banned() != Words(bad_.begin(), bad_.end())) return "the bans are " + json(banned()).dump();

    const json plugins = cli_json({"plugin", "list"});
    std::map<std::string, std::string> intended;
    for (const json& entry : plugins) {
      if (entry.at("intended"))
        intended[entry.at("state") == "canary" ? "canary" : "active"] = entry.at("version");
      if (entry.at("state") == "canary" && bad_.contains(entry.at("version"))) return "a bad canary runs";
      if (entry.contains("previous") && bad_.contains(entry.at("version"))) return "a bad build runs";
    }
    const bool has_canary = intended.contains("canary");
    const int build = newest_good_build(plugins);
    if (intended[has_canary ? "canary" : "active"] != (build < 0 ? "" : std::to_string(build)))
      return "of " + running.dump() + " the intended builds are " + json(intended).dump();

    const std::string in_step = intended["active"] + (has_canary ? ", canary " + intended["canary"] : "");
    Words expected;
    for (const auto& [name, release] : loaded_) {
      if (release != routes || running.value(name, "") != in_step) expected.push_back(name);
    }
    return differing() == expected
               ? ""
               : "of " + running.dump() + " these are marked: " + json(differing()).dump();
  }

  const Words all_{"a", "b", "c"};
  std::map<std::string, int> files_;
  std::map<std::string, int> loaded_;  // the routes of each live host
  int newest_ = 0;
  int clock_ = 0;
  std::map<int, int> plugin_ranks_;
  std::set<int> ended_;  // canaries that another build has replaced
  std::set<std::string> bad_;

  std::mutex sending_;
  size_t sent_ = 0;
  std::jthread producer_;
};

TEST_F(RandomDeploys, LoseNoJobBanNoGoodBuildAndMarkExactlyTheHostsThatDiffer) {
  Words steps{"reload",  "partial copy",         "canary", "canary",   "catching up", "promotion", "rollback",
              "restart", "restart on old files", "kill",   "snapshot", "restore"};
  std::string taken;
  for (int round = 0; round < 3; ++round) {
    std::ranges::shuffle(steps, random);
    for (const std::string& step : steps) {
      taken += step + "; ";
      take(step);
      try {
        expect_all_to_hold();
      } catch (const WaitTimeout& timeout) {
        FAIL() << "after " << taken << timeout.what();
      }
    }
  }
}

}  // namespace
}  // namespace jobdock::test
