// Private copies of plugin files, named by their content. Workers load only these, because overwriting a
// library that is loaded crashes its process. The libraries that a plugin brings along are copied with it,
// and count as its content.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "pool/plugin_set.hpp"
#include "system/descriptor.hpp"

namespace jobdock::runner {

// Hosts may share the folder.
class CopyFolder {
 public:
  explicit CopyFolder(std::filesystem::path folder);

  // Throws std::runtime_error, with the cause, if the file cannot be read or is cut short. That is an Outage
  // if the fault is not the file's, as with a full disk.
  std::shared_ptr<const PluginCopy> copy(const std::filesystem::path& file) const;
  // The copy that an earlier run made; null if it is gone or damaged. Throws Outage.
  std::shared_ptr<const PluginCopy> find(const std::string& sha256) const;
  // Removes the copies that nobody uses.
  void sweep() const;

 private:
  Descriptor lock_folder() const;

  std::filesystem::path folder_;
};

}  // namespace jobdock::runner
