#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "support/deployment.hpp"

namespace jobdock::test {

struct PluginVersion {
  const char* plugin;
  const char* number;
};

// A Redis, a database and a data folder as a release leaves them, with a job in every state.
class StoredState : public Deployment {
 protected:
  explicit StoredState(Engine engine);

  // Has a release's `jobdock` write it all, with the plugins in a folder that were built for it, and kills
  // its host.
  void fill(const std::filesystem::path& program, const std::filesystem::path& plugins);

  // Keeps what fill() has left, as text. A plugin's copy is not kept: load() makes it from today's build.
  void save(const std::filesystem::path& record);
  void load(const std::filesystem::path& record);

  // Starts a host of today's build, and accounts for all of it.
  void expect_all_to_go_on();

 private:
  void run_release(const Arguments& arguments) const;
  void ship(PluginVersion version) const;
  std::string bytes_of(PluginVersion version) const;
  std::string sha256_of(PluginVersion version) const;
  void fill_with_ended_jobs();
  void fill_with_open_jobs();
  void fill_lineup() const;

  std::vector<nlohmann::json> runs_of(const std::string& name) const;
  void expect_open_jobs_to_run();
  void expect_ended_jobs_to_be_known();
  void expect_lineup_to_hold();

  Engine engine_;
  Database& database_;
  std::filesystem::path program_;
  std::map<std::string, std::filesystem::path> plugins_;
};

}  // namespace jobdock::test
