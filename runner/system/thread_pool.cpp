#include "system/thread_pool.hpp"

#include <algorithm>
#include <system_error>

namespace jobdock::runner {

ThreadPool::ThreadPool(size_t limit) : limit_(limit) {
  add_thread();
}

void ThreadPool::run(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    try {
      if (threads_.size() < std::min(unfinished_ + 1, limit_)) add_thread();
    } catch (const std::system_error&) {
      // The task waits for one of the threads that there are.
    }
    tasks_.push_back(std::move(task));
    ++unfinished_;
  }
  has_tasks_.notify_one();
}

void ThreadPool::add_thread() {
  threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

void ThreadPool::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_tasks_.wait(lock, stop, [&] { return !tasks_.empty(); })) {
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
    --unfinished_;
  }
}

}  // namespace jobdock::runner
