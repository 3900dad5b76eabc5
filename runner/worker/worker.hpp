#pragma once

#include <atomic>
#include <vector>

#include "channel/frame_socket.hpp"
#include "channel/shared_state.hpp"
#include "worker/call.hpp"
#include "worker/plugin.hpp"

namespace jobdock::runner {

// What the threads of a worker process share.
struct WorkerContext {
  SharedState shared{Descriptor(shared_state_fd)};
  LeaseDeadline lease{Descriptor(lease_fd)};
  std::atomic<int> busy_workers = 0;
};

// One thread: runs the jobs that are assigned to it, and notes the start and end of each in shared memory.
class Worker {
 public:
  Worker(WorkerContext& context, int index, std::vector<HandlerInstance> handlers);

  // Returns when the host hangs up.
  void serve();

 private:
  void work(const Assignment& assignment);
  bool start(std::span<SharedJob> shared, Instant now) const;
  void tell(size_t job, Outcome outcome, bool was_signalled);

  WorkerContext& context_;
  SharedWorker& shared_;
  FrameSocket socket_;
  std::vector<HandlerInstance> handlers_;
  Call call_;
};

}  // namespace jobdock::runner
