#include "config/loader.hpp"

#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <tuple>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

// Not its place in the files, whose path is spelt otherwise at a reload than at the start.
auto target_of(const AlertChannel& channel) {
  return std::tie(channel.format, channel.url, channel.secret);
}

}  // namespace

namespace fs = std::filesystem;

fs::path find_config_folder(const std::string& given) {
  const char* from_environment = std::getenv("JOBDOCK_CONFIG");
  const std::string named = given.empty() && from_environment != nullptr ? from_environment : given;
  std::error_code unreadable;
  if (!named.empty()) {
    if (fs::is_directory(named, unreadable)) return named;
    throw BadInput(
        cat("there is no config folder ", quote(named), "; name the folder that holds events.json"));
  }
  // Any project, and the root folder, may have an etc/ that is not jobdock's.
  for (const char* file : {"etc/events.json", "etc/jobdock.json", "etc/events.d"}) {
    if (fs::exists(file, unreadable)) return "etc";
  }
  if (fs::is_directory("/etc/jobdock", unreadable)) return "/etc/jobdock";
  throw BadInput(
      "found no config in ./etc or /etc/jobdock; name its folder with --config or $JOBDOCK_CONFIG");
}

fs::path absolute_as_named(const fs::path& folder) {
  const std::unique_ptr<char, void (*)(void*)> current(get_current_dir_name(), std::free);
  return current ? fs::path(current.get()) / folder : fs::absolute(folder);
}

Config load_config(const fs::path& folder, Reader reader) {
  Problems problems;
  Config config{read_setup(folder, reader, problems), read_bindings(folder, reader, problems),
                absolute_as_named(folder)};
  if (!problems.empty()) throw ConfigError(std::move(problems));
  return config;
}

std::vector<std::string> describe_changes(const Bindings& before, const Bindings& after) {
  // A secret in a file changes a job's settings or a channel, and not their definition.
  Names resettled;
  for (const auto& [name, job] : after.jobs) {
    if (before.job(name).settings != job.settings) resettled.insert("job " + quote(name));
  }
  for (const auto& [name, server] : after.import_servers) {
    const auto old = before.import_servers.find(name);
    const bool moved = old != before.import_servers.end() && old->second != server;
    if (moved) resettled.insert("import " + quote(name));
  }

  for (const auto& [name, channel] : after.alerts.channels) {
    const auto old = before.alerts.channels.find(name);
    if (old != before.alerts.channels.end() && target_of(old->second) != target_of(channel))
      resettled.insert("alert channel " + quote(name));
  }

  std::vector<std::string> lines;
  for (const auto& [what, definition] : after.definitions) {
    const auto old = before.definitions.find(what);
    if (old == before.definitions.end()) {
      lines.push_back(what + " added");
    } else if (old->second != definition || resettled.contains(what)) {
      lines.push_back(what + " changed");
    }
  }
  for (const auto& [what, definition] : before.definitions) {
    if (!after.definitions.contains(what)) lines.push_back(what + " removed");
  }
  return lines;
}

}  // namespace jobdock::runner
