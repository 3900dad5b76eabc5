#include "host/private_redis.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <string>

#include "host/torn_end.hpp"
#include "model/text.hpp"
#include "system/files.hpp"
#include "system/line_reader.hpp"
#include "system/loop.hpp"
#include "system/poller.hpp"
#include "system/process.hpp"

namespace jobdock::runner {
namespace {

namespace fs = std::filesystem;

constexpr Millis first_start_wait = std::chrono::seconds(5);
// Of a server that has served before, and so may lack memory or disk for a moment only.
constexpr int max_failed_starts = 5;

// The server holds the lock too, and that of a killed host takes a moment to end.
Descriptor lock_folder(const fs::path& folder) {
  make_private_folder(folder);
  Descriptor lock = open_file(folder, O_RDONLY | O_DIRECTORY);
  const Instant deadline = Clock::now() + std::chrono::seconds(3);
  while (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (Clock::now() >= deadline) {
      throw std::runtime_error(cat("another host runs the private Redis in ", folder.string(),
                                   R"(; stop it, or give this one "redis": "unix:)",
                                   (folder / "redis.sock").string(), "\""));
    }
    sleep_for({}, Millis(10));
  }
  return lock;
}

// setpriv makes it end with the thread that started it, and so with a host that is killed.
std::vector<std::string> command_line(const fs::path& socket) {
  // clang-format off
  return {"/usr/bin/setpriv", "--pdeathsig", "KILL", "redis-server",
          "--port", "0",
          "--unixsocket", socket.filename(),
          "--unixsocketperm", "600",
          "--appendonly", "yes",
          "--appendfsync", "always",
          "--aof-load-truncated", "yes",
          "--save", "",
          "--maxmemory-policy", "noeviction",
          "--loglevel", "notice"};
  // clang-format on
}

std::string remedy(const fs::path& folder, std::string_view last_line) {
  if (last_line.starts_with("setpriv:")) return "; install the package redis-server";
  if (!fs::exists(manifest_in(folder))) return "";
  return cat("; if its files are damaged, copy ", folder.string(), ", and then restore a backup as ",
             "docs/guides/deployment.md says, or run `redis-check-aof --fix ", manifest_in(folder).string(),
             "`, which drops every write from the damage on");
}

}  // namespace

PrivateRedis::PrivateRedis(fs::path socket, const Log& log)
    : socket_(std::move(socket)),
      log_(log),
      lock_(lock_folder(socket_.parent_path())),
      thread_([this](const std::stop_token& stop) { supervise(stop); }) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, first_start_wait, [this] { return has_served_ || !failure_.empty(); });
  lock.unlock();
  throw_if_failed();
}

void PrivateRedis::throw_if_failed() const {
  const std::scoped_lock lock(mutex_);
  if (!failure_.empty()) throw PrivateRedisFailed(failure_);
}

void PrivateRedis::supervise(const std::stop_token& stop) {
  for (int failed_starts = 0; !stop.stop_requested(); sleep_for(stop, Millis(500))) {
    const Ending ending = run_server(stop);
    if (stop.stop_requested()) return;
    failed_starts = ending.has_served ? 0 : failed_starts + 1;
    if (const std::scoped_lock lock(mutex_); !has_served_ || failed_starts == max_failed_starts) {
      failure_ = "the private Redis cannot start: " + ending.error;
      return changed_.notify_all();
    }
    log_.error("the private Redis ended, and is started again", {{"error", ending.error}});
  }
}

PrivateRedis::Ending PrivateRedis::run_server(const std::stop_token& stop) try {
  const fs::path folder = socket_.parent_path();
  // Before each start, not after one that failed: Redis would load zeros that fill a command's last argument.
  if (const std::optional<TornEnd> torn = cut_torn_end(folder)) {
    log_.warn("the private Redis's file had a torn end, as after a power cut, which was cut off",
              {{"file", torn->file.string()}, {"bytes", torn->bytes}, {"copy", torn->copy.string()}});
  }
  fs::remove(socket_);
  DescriptorPair pipe = make_pipe();
  Process server({.arguments = command_line(socket_),
                  .directory = folder,
                  .descriptors = {pipe.theirs.get(), pipe.theirs.get(), lock_.get()},
                  .own_group = true});
  pipe.theirs.reset();
  const Wakeup wakeup;
  const std::stop_callback on_stop(stop, [&] { wakeup.notify(); });

  std::string last_line;
  bool is_serving = false;
  const auto on_line = [&](std::string_view line) {
    if (!line.empty()) last_line = line;
    log_.write(Severity::debug, "redis-server output", {{"line", line}});
    // Its socket is no sign, since it listens before it loads its files. The first letter's case varies.
    if (line.find("eady to accept connections") == std::string_view::npos) return;
    is_serving = true;
    note_serving();
  };
  LineReader output(std::move(pipe.ours));
  Poller poller;
  for (Instant kill_at = never; !server.ending() && Clock::now() < kill_at;) {
    poller.add(server.fd());
    poller.add(output.fd());
    poller.add(kill_at == never ? wakeup.fd() : -1);
    poller.wake_by(kill_at);
    poller.wait();
    output.read(on_line);
    if (poller.ready(wakeup.fd())) {
      server.signal(SIGTERM);
      kill_at = Clock::now() + std::chrono::seconds(10);
    }
  }
  output.finish(on_line);
  return {cat("redis-server ", server.ending().value_or("did not stop"), "; its last line was \"",
              clip(last_line, 400), "\"", is_serving ? "" : remedy(folder, last_line)),
          is_serving};
} catch (const std::exception& error) {
  return {error.what()};
}

void PrivateRedis::note_serving() {
  const std::scoped_lock lock(mutex_);
  has_served_ = true;
  changed_.notify_all();
}

}  // namespace jobdock::runner
