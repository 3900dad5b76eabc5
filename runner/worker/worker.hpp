#pragma once

#include <atomic>
#include <vector>

#include "channel/frame_socket.hpp"
#include "channel/marks.hpp"
#include "worker/call.hpp"
#include "worker/handlers.hpp"

namespace jobdock::runner {

// What the threads of a worker process share.
struct Workplace {
  Marks marks{Descriptor(marks_fd)};
  LeaseDeadline lease{Descriptor(lease_fd)};
  std::atomic<int> busy_workers = 0;
};

// One thread: runs the jobs that arrive on its lane, and marks the start and end of each.
class Worker {
 public:
  Worker(Workplace& workplace, int lane, std::vector<HandlerInstance> handlers);

  // Returns when the host hangs up.
  void serve();

 private:
  void work(const Run& run);
  bool start(std::span<Mark> marks, Instant now) const;
  void tell(size_t job, Outcome outcome, bool was_signalled);

  Workplace& workplace_;
  LaneMarks& marks_;
  FrameSocket socket_;
  std::vector<HandlerInstance> handlers_;
  Call call_;
};

}  // namespace jobdock::runner
