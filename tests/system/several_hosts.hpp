#pragma once

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {

// Hosts with names, each with its own files and data folder. etc/ is the release that a test edits, and then
// ships to some of them. Commands use etc/ too.
class SeveralHosts : public Deployment {
 protected:
  void ship(const Words& names) const {
    for (const std::string& name : names) {
      nlohmann::json setup = nlohmann::json::parse(read_file(etc() / "jobdock.json"));
      setup["data"] = "../var-" + name;
      remove_all(folder() / name);
      copy(etc(), folder() / name, std::filesystem::copy_options::recursive);
      write_file(folder() / name / "jobdock.json", setup.dump());
    }
  }

  void ship(const std::string& version, const Words& names) const {
    install_plugin("probe", version);
    ship(names);
  }

  // With the files that it has, or else with the release.
  const Host& start(const std::string& name, Arguments options = {}) {
    if (!exists(folder() / name)) ship({name});
    options.insert(options.end(), {"--config", folder() / name});
    return *(named_[name] = &start_host(options));
  }

  const Host& host(const std::string& name) const { return *named_.at(name); }
  // The end of the host's name in jobdock's output.
  std::string tag(const std::string& name) const { return ":" + std::to_string(host(name).process().pid()); }

  // The test's name for a host that jobdock names.
  std::string name_of(const nlohmann::json& full) const {
    for (const auto& [name, process] : named_) {
      if (full.get<std::string>().ends_with(tag(name))) return name;
    }
    return full;
  }

  // Such as {"a": "1.0.0", "b": "1.0.0, canary 2.0.0"}.
  nlohmann::json versions() const {
    nlohmann::json found = nlohmann::json::object();
    for (const nlohmann::json& entry : cli_json({"plugin", "list"})) {
      const std::string name = name_of(entry.at("host"));
      const std::string state = entry.at("state");
      const std::string before = found.contains(name) ? found[name].get<std::string>() + ", " : "";
      found[name] = before + (state == "active" ? "" : state + " ") + entry.at("version").get<std::string>();
    }
    return found;
  }

  void wait_for_versions(const nlohmann::json& expected) const {
    wait_until_equal(
        "each host's version", [&] { return versions(); }, expected);
  }

  std::string sha256_of(const std::string& version) const {
    const std::string bytes = with_version(read_file(built_plugin("probe")), version);
    return run({.arguments = {"sha256sum"}, .input = bytes}).out.substr(0, 64);
  }

  // Sorted.
  Words differing() const {
    Words names;
    for (const nlohmann::json& entry : cli_json({"host", "list"})) {
      if (!entry.at("differs").empty()) names.push_back(name_of(entry.at("name")));
    }
    std::ranges::sort(names);
    return names;
  }

  Words banned() const {
    Words found;
    for (const nlohmann::json& ban : cli_json({"plugin", "bans"})) found.push_back(ban.at("version"));
    std::ranges::sort(found);
    return found;
  }

  // Gives the release an event that tells its routes from all others.
  void mark_routes(const std::string& mark) {
    configure_events({{"events", {{mark_, nullptr}}}});
    configure_events({{"events", {{mark_ = "Z" + mark, nlohmann::json::object()}}}});
  }

  std::string mark_in_force() {
    const nlohmann::json text = redis().call({"HGET", "{jobdock}:routes", "text"});
    if (text.is_null()) return "";
    return nlohmann::json::parse(text.get<std::string>())
        .at("events")
        .back()
        .at("name")
        .get<std::string>()
        .substr(1);
  }

  // Returns once the host has sent a whole heartbeat, with all that goes with it.
  void wait_for_heartbeat(const std::string& name) const {
    const auto last_seen = [&] {
      for (const nlohmann::json& entry : cli_json({"host", "list"})) {
        if (name_of(entry.at("name")) == name) return entry.at("last_seen");
      }
      return nlohmann::json();
    };
    for (int beat = 0; beat < 2; ++beat)
      wait_until("a heartbeat has come", [&, before = last_seen()] { return last_seen() != before; });
  }

 private:
  std::map<std::string, const Host*> named_;
  std::string mark_ = "Z";
};

}  // namespace jobdock::test
