#pragma once

#include <filesystem>

#include "system/file_stamp.hpp"

namespace jobdock::runner {

// The current directory of worker processes: the config folder, as it was at the last reload.
class WorkFolder {
 public:
  WorkFolder() = default;
  // `named` is the path as the operator gave it, which may lead through a link to `resolved`.
  WorkFolder(std::filesystem::path named, std::filesystem::path resolved)
      : named_(std::move(named)), resolved_(std::move(resolved)), inode_(FileStamp::of(resolved_).inode) {}

  // Always one that exists, since a deploy may delete a release that a host still runs.
  std::filesystem::path path() const {
    std::error_code gone;
    if (is_directory(resolved_, gone)) return resolved_;
    return is_directory(named_, gone) ? named_ : "/";
  }

  // One that was deleted and made anew is another.
  bool operator==(const WorkFolder&) const = default;

 private:
  std::filesystem::path named_;
  std::filesystem::path resolved_;
  ino_t inode_ = 0;
};

}  // namespace jobdock::runner
