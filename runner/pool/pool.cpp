#include "pool/pool.hpp"

#include "model/text.hpp"
#include "pool/dispatch/dispatcher.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

Pool::Pool(PoolContext context) : context_(std::move(context)), thread_([this] { run(); }) {}

Pool::~Pool() {
  drain(Clock::now());
}

std::future<Pool::Failures> Pool::prepare(PoolPlan plan) {
  const auto promise = std::make_shared<std::promise<Failures>>();
  std::future<Failures> future = promise->get_future();
  post([this, promise, plan = std::move(plan)] {
    next_plan_ = plan;
    dispatcher_->supervisor().prepare(plan, Clock::now());
    preparing_ = promise;
  });
  return future;
}

std::future<void> Pool::commit() {
  const auto promise = std::make_shared<std::promise<void>>();
  std::future<void> future = promise->get_future();
  post([this, promise] {
    dispatcher_->supervisor().commit();
    plan_ = std::exchange(next_plan_, {});
    workers_ = dispatcher_->supervisor().workers();
    promise->set_value();
  });
  return future;
}

void Pool::drain(Instant deadline) {
  drain_deadline_ = std::min(drain_deadline_.load(), deadline);
  wakeup_.notify();
}

std::future<bool> Pool::drain_if_idle() {
  const auto promise = std::make_shared<std::promise<bool>>();
  std::future<bool> future = promise->get_future();
  post([this, promise] {
    if (!dispatcher_->holds_jobs()) dispatcher_->drain(Clock::now());
    promise->set_value(dispatcher_->is_draining());
  });
  return future;
}

std::string Pool::stall_reason() const {
  const std::scoped_lock lock(mutex_);
  const bool is_stuck = Clock::now() - stuck_after > turn_started_.load();
  if (stall_reason_.empty() && !is_stuck) return "";
  return cat("queue ", quote(context_.queue), " ",
             stall_reason_.empty() ? "is stuck in a call to Redis or the system" : stall_reason_);
}

void Pool::post(Task task) {
  const std::scoped_lock lock(mutex_);
  if (!closed_) tasks_.push_back(std::move(task));
  wakeup_.notify();
}

// An exception here is the end of memory, or a bug, and may leave the dispatcher in any state. So its workers
// are killed, and a new one gives back all that Redis holds for this pool.
void Pool::run() {
  OutageTracker outage(context_.log, "queue " + quote(context_.queue));
  while (!dispatcher_ && drain_deadline_.load() == never) {
    try {
      make_dispatcher();
      for (Poller poller; !dispatcher_->is_drained(Clock::now());) {
        take_turn(poller);
        if (serving_ && !dispatcher_->holds_jobs()) outage.succeeded();
      }
    } catch (const std::exception& error) {
      dispatcher_.reset();
      serving_ = false;
      cut_off_since_ = stuck_since();
      turn_started_ = never;
      note_stall_reason("lacks memory");
      sleep_for({}, outage.failed(error.what()));
    }
  }
  // On this thread, whose children the worker processes are.
  dispatcher_.reset();
  preparing_.reset();
  cut_off_since_ = never;
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  tasks_.clear();
  drained_ = true;
}

void Pool::make_dispatcher() {
  dispatcher_ = std::make_unique<Dispatcher>(context_);
  Supervisor& supervisor = dispatcher_->supervisor();
  if (plan_.bindings) {
    supervisor.prepare(plan_, Clock::now());
    supervisor.commit();
  }
  if (next_plan_.bindings) supervisor.prepare(next_plan_, Clock::now());
  wakeup_.notify();
}

void Pool::take_turn(Poller& poller) {
  poller.add(wakeup_.fd());
  dispatcher_->prepare_wait(poller);
  poller.wait();
  turn_started_ = Clock::now();
  if (poller.ready(wakeup_.fd())) run_tasks();
  dispatcher_->turn(poller);

  const Instant now = Clock::now();
  const Supervisor& supervisor = dispatcher_->supervisor();
  if (std::optional<Failures> failures = preparing_ ? supervisor.preparation() : std::nullopt) {
    std::exchange(preparing_, nullptr)->set_value(std::move(*failures));
  }
  workers_ = supervisor.has_plan() ? supervisor.workers() : 0;
  note_stall_reason(dispatcher_->stall_reason(now));
  serving_ = dispatcher_->is_serving(now);
  if (serving_ || dispatcher_->holds_jobs()) cut_off_since_ = serving_ ? never : stuck_since();
  turn_started_ = never;
}

// An order stays until it has been carried out, so that a new dispatcher gets one that threw.
void Pool::run_tasks() {
  wakeup_.reset();
  dispatcher_->drain(drain_deadline_);
  if (dispatcher_->is_draining()) preparing_.reset();
  for (std::unique_lock lock(mutex_); !tasks_.empty(); tasks_.pop_front()) {
    const Task& task = tasks_.front();
    lock.unlock();
    if (!dispatcher_->is_draining()) task();
    lock.lock();
  }
}

void Pool::note_stall_reason(std::string stall_reason) {
  if (stall_reason == stall_reason_) return;
  const std::scoped_lock lock(mutex_);
  stall_reason_ = std::move(stall_reason);
}

}  // namespace jobdock::runner
