#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>

#include "channel/frame_socket.hpp"
#include "channel/protocol.hpp"
#include "channel/shared_state.hpp"
#include "system/line_reader.hpp"
#include "system/poller.hpp"
#include "system/process.hpp"

namespace jobdock::runner {

// The host's end of one jobdock-worker. When this object ends, so does the process, and all that it
// started. Only ending them waits, and briefly.
class WorkerProcess {
 public:
  struct Launch {
    LoadRequest load;
    int library;  // open on the file that `load` names, which may be deleted by now
    std::filesystem::path directory;
    std::string title;  // shown by ps
    const LeaseDeadline& lease;
    Millis load_timeout = std::chrono::seconds(10);  // for loading the plugin and constructing its handlers
  };

  // Throws std::system_error if it cannot be started. `on_output` gets each line that the plugin prints.
  WorkerProcess(const Launch& launch, LineReader::OnLine on_output);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { shared_.process().is_being_killed = true; }

  // Call prepare_wait() before each wait, and update() after it.
  void prepare_wait(Poller& poller) const;
  void update(const Poller& poller);

  // Set once the plugin has loaded.
  const std::optional<Manifest>& manifest() const { return manifest_; }
  // Set once the process is gone and reaped: why it did not load, or else how it ended.
  const std::optional<std::string>& ending() const { return ending_; }
  // Whether it failed to load for want of memory or threads, which is no fault of the plugin's.
  bool lacked_resources() const { return lacked_resources_; }

  void kill();
  // Has it end at once by itself, which spares the search for programs that it has not started.
  void hang_up() { control_->hang_up(); }
  int64_t resident_bytes() const { return process_->resident_bytes(); }
  const SharedState& shared() const { return shared_; }
  FrameSocket& worker(int index) { return workers_.at(index); }

 private:
  void read_load_reply();
  void refuse(std::string reason);

  SharedState shared_;
  std::optional<FrameSocket> control_;
  std::deque<FrameSocket> workers_;
  std::optional<LineReader> output_;
  std::optional<Process> process_;
  LineReader::OnLine on_output_;
  Millis load_timeout_;
  Instant load_deadline_;
  std::string refusal_;
  bool lacked_resources_ = false;
  std::optional<Manifest> manifest_;
  std::optional<std::string> ending_;
};

}  // namespace jobdock::runner
