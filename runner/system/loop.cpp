#include "system/loop.hpp"

#include <condition_variable>
#include <mutex>

namespace jobdock::runner {

void sleep_for(const std::stop_token& stop, Millis time) {
  // A condition_variable_any would allocate, and this is how a duty waits for memory to come back.
  std::mutex mutex;
  std::condition_variable stopped;
  const std::stop_callback on_stop(stop, [&] {
    const std::scoped_lock lock(mutex);
    stopped.notify_one();
  });
  std::unique_lock lock(mutex);
  stopped.wait_for(lock, time, [&] { return stop.stop_requested(); });
}

Loop::Loop(const Log& log, std::string duty, Step step)
    : thread_([outage = OutageTracker(log, std::move(duty)),
               step = std::move(step)](const std::stop_token& stop) mutable {
        while (!stop.stop_requested()) {
          try {
            step(stop);
            outage.succeeded();
          } catch (const std::exception& error) {
            if (!stop.stop_requested()) sleep_for(stop, outage.failed(error.what()));
          }
        }
      }) {}

}  // namespace jobdock::runner
