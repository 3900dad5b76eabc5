#include "deploy/file_watch.hpp"

#include <fcntl.h>

#include <csignal>

#include "system/files.hpp"

namespace jobdock::runner {
namespace {

namespace fs = std::filesystem;

// A deploy writes several files, and an editor removes one before it writes it.
constexpr Millis quiet_time{250};

// The kernel grants no read lease on a file that is open for writing. It tells only the file's owner.
bool is_being_written(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  // A writer that comes while the lease is held would otherwise send SIGIO, which is fatal.
  return file && fcntl(file.get(), F_SETSIG, SIGURG) == 0 && fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 &&
         errno == EAGAIN;
}

}  // namespace

FileWatch::FileWatch(fs::path config_folder, const std::vector<fs::path>& plugin_folders)
    : config_folder_(std::move(config_folder)), reported_(look(plugin_folders)), latest_(reported_) {}

bool FileWatch::has_changed(const std::vector<fs::path>& plugin_folders) {
  const Instant now = Clock::now();
  if (Stamps stamps = look(plugin_folders); stamps != latest_) {
    latest_ = std::move(stamps);
    quiet_since_ = now;
  }
  if (latest_ == reported_ || now < quiet_since_ + quiet_time) return false;
  for (const auto& [path, stamp] : latest_) {
    if (stamp != reported_[path] && is_being_written(path)) return false;
  }
  reported_ = latest_;
  return true;
}

FileWatch::Stamps FileWatch::look(const std::vector<fs::path>& plugin_folders) const {
  Stamps stamps;
  const auto add_folder = [&](const fs::path& folder, std::string_view extension) {
    try {
      for (const fs::path& file : list_files(folder, extension)) stamps[file] = FileStamp::of(file);
    } catch (const std::system_error&) {
      // Its files count as gone, and the reload says why.
    }
  };
  for (const char* name : {"jobdock.json", "events.json"})
    stamps[config_folder_ / name] = FileStamp::of(config_folder_ / name);
  add_folder(config_folder_ / "events.d", ".json");
  for (const fs::path& folder : plugin_folders) add_folder(folder, ".so");
  return stamps;
}

}  // namespace jobdock::runner
