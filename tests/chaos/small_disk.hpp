// Disks that can be filled without harm to the machine: each is a tmpfs that no other process tree sees.
#pragma once

#include <filesystem>

namespace jobdock::chaos {

class SmallDisk {
 public:
  // Creates the folder, and mounts the disk on it. Disks must come before any thread or child, as each gives
  // the process a new mount namespace. Throws std::system_error if the system forbids that.
  SmallDisk(std::filesystem::path folder, size_t mib);
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk();

  // Takes all the room that is free by now.
  void fill() const;
  void make_room() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace jobdock::chaos
