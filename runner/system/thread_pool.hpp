#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace jobdock::runner {

// Runs tasks in order on up to `limit` threads. It starts one at once, and the others as they are needed and
// as the system allows. Its end waits for the tasks that it has been given. A task must not throw.
class ThreadPool {
 public:
  explicit ThreadPool(size_t limit);

  void run(std::function<void()> task);

 private:
  void add_thread();
  void work(const std::stop_token& stop);

  size_t limit_;
  std::mutex mutex_;
  std::condition_variable_any has_tasks_;
  std::deque<std::function<void()>> tasks_;
  size_t unfinished_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace jobdock::runner
