// `run --watch`: tells when the config or a plugin has changed, and is no longer being written.
#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "model/units.hpp"
#include "system/files.hpp"

namespace jobdock::runner {

// It compares stamps, which works where inotify does not: across links that are swapped, folders that are
// replaced, and a container's mounts.
class FileWatch {
 public:
  FileWatch(std::filesystem::path config_folder, const std::vector<std::filesystem::path>& plugin_folders);

  // Call it several times a second. It is true once for each change.
  bool has_changed(const std::vector<std::filesystem::path>& plugin_folders);

 private:
  using Stamps = std::map<std::filesystem::path, FileStamp>;

  Stamps look(const std::vector<std::filesystem::path>& plugin_folders) const;

  const std::filesystem::path config_folder_;
  Stamps reported_;
  Stamps latest_;
  Instant quiet_since_;
};

}  // namespace jobdock::runner
