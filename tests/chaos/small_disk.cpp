#include "chaos/small_disk.hpp"

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <string>
#include <system_error>

namespace jobdock::chaos {
namespace {

void require(int result, const std::string& action) {
  if (result != 0) throw std::system_error(errno, std::generic_category(), action);
}

// Without root's rights that takes a user namespace too, in which the user keeps its own ids.
void enter_mount_namespace() {
  if (unshare(CLONE_NEWNS) != 0) {
    const uid_t user = geteuid();
    const gid_t group = getegid();
    require(unshare(CLONE_NEWUSER | CLONE_NEWNS),
            "the full disks need a mount namespace; allow user namespaces, or run this as root");
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << user << ' ' << user << " 1";
    std::ofstream("/proc/self/gid_map") << group << ' ' << group << " 1";
  }
  require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "cannot make the mounts private");
}

}  // namespace

SmallDisk::SmallDisk(std::filesystem::path folder, size_t mib) : folder_(std::move(folder)) {
  enter_mount_namespace();
  create_directory(folder_);
  const std::string options = "mode=700,size=" + std::to_string(mib) + "m";
  require(mount("chaos", folder_.c_str(), "tmpfs", 0, options.c_str()), "cannot mount " + folder_.string());
}

SmallDisk::~SmallDisk() {
  umount2(folder_.c_str(), MNT_DETACH);
}

void SmallDisk::fill() const {
  const std::string block(size_t{1} << 20, '\0');
  std::ofstream filler(folder_ / "filler", std::ios::app);
  while (filler << block) {
  }
}

void SmallDisk::make_room() const {
  remove(folder_ / "filler");
}

}  // namespace jobdock::chaos
