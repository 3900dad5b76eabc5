#include "pool/pool.hpp"

#include "model/text.hpp"
#include "pool/dispatcher.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

Pool::Pool(PoolSite site) : site_(std::move(site)), thread_([this] { run(); }) {}

Pool::~Pool() {
  drain(Clock::now());
}

std::future<Pool::Failures> Pool::prepare(PoolPlan plan) {
  const auto promise = std::make_shared<std::promise<Failures>>();
  std::future<Failures> future = promise->get_future();
  give([this, promise, plan = std::move(plan)] {
    next_plan_ = plan;
    dispatcher_->roster().prepare(plan, Clock::now());
    preparing_ = promise;
  });
  return future;
}

std::future<void> Pool::commit() {
  const auto promise = std::make_shared<std::promise<void>>();
  std::future<void> future = promise->get_future();
  give([this, promise] {
    dispatcher_->roster().commit();
    plan_ = std::exchange(next_plan_, {});
    workers_ = dispatcher_->roster().workers();
    promise->set_value();
  });
  return future;
}

void Pool::drain(Instant deadline) {
  drain_deadline_ = std::min(drain_deadline_.load(), deadline);
  doorbell_.ring();
}

std::future<bool> Pool::drain_if_idle() {
  const auto promise = std::make_shared<std::promise<bool>>();
  std::future<bool> future = promise->get_future();
  give([this, promise] {
    if (!dispatcher_->holds_jobs()) dispatcher_->drain(Clock::now());
    promise->set_value(dispatcher_->is_draining());
  });
  return future;
}

std::string Pool::obstacle() const {
  const std::scoped_lock lock(mutex_);
  const bool is_stuck = Clock::now() - patience > turn_started_.load();
  if (obstacle_.empty() && !is_stuck) return "";
  return cat("queue ", quote(site_.queue), " ",
             obstacle_.empty() ? "is stuck in a call to Redis or the system" : obstacle_);
}

void Pool::give(Order order) {
  const std::scoped_lock lock(mutex_);
  if (!closed_) orders_.push_back(std::move(order));
  doorbell_.ring();
}

// An exception here is the end of memory, or a bug, and may leave the dispatcher in any state. So its workers
// are killed, and a new one gives back all that Redis holds for this pool.
void Pool::run() {
  Trouble trouble(site_.log, "queue " + quote(site_.queue));
  while (!dispatcher_ && drain_deadline_.load() == never) {
    try {
      make_dispatcher();
      for (Poller poller; !dispatcher_->is_drained(Clock::now());) {
        take_turn(poller);
        if (serving_ && !dispatcher_->holds_jobs()) trouble.succeeded();
      }
    } catch (const std::exception& error) {
      dispatcher_.reset();
      serving_ = false;
      cut_off_since_ = stuck_since();
      turn_started_ = never;
      note_obstacle("lacks memory");
      rest({}, trouble.failed(error.what()));
    }
  }
  // On this thread, whose children the worker processes are.
  dispatcher_.reset();
  preparing_.reset();
  cut_off_since_ = never;
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  orders_.clear();
  drained_ = true;
}

void Pool::make_dispatcher() {
  dispatcher_ = std::make_unique<Dispatcher>(site_);
  Roster& roster = dispatcher_->roster();
  if (plan_.bindings) {
    roster.prepare(plan_, Clock::now());
    roster.commit();
  }
  if (next_plan_.bindings) roster.prepare(next_plan_, Clock::now());
  doorbell_.ring();
}

void Pool::take_turn(Poller& poller) {
  poller.watch(doorbell_.fd());
  dispatcher_->watch(poller);
  poller.wait();
  turn_started_ = Clock::now();
  if (poller.ready(doorbell_.fd())) obey();
  dispatcher_->turn(poller);

  const Instant now = Clock::now();
  const Roster& roster = dispatcher_->roster();
  if (std::optional<Failures> failures = preparing_ ? roster.preparation() : std::nullopt) {
    std::exchange(preparing_, nullptr)->set_value(std::move(*failures));
  }
  workers_ = roster.has_plan() ? roster.workers() : 0;
  note_obstacle(dispatcher_->obstacle(now));
  serving_ = dispatcher_->is_serving(now);
  if (serving_ || dispatcher_->holds_jobs()) cut_off_since_ = serving_ ? never : stuck_since();
  turn_started_ = never;
}

// An order stays until it has been carried out, so that a new dispatcher gets one that threw.
void Pool::obey() {
  doorbell_.reset();
  dispatcher_->drain(drain_deadline_);
  if (dispatcher_->is_draining()) preparing_.reset();
  for (std::unique_lock lock(mutex_); !orders_.empty(); orders_.pop_front()) {
    const Order& order = orders_.front();
    lock.unlock();
    if (!dispatcher_->is_draining()) order();
    lock.lock();
  }
}

void Pool::note_obstacle(std::string obstacle) {
  if (obstacle == obstacle_) return;
  const std::scoped_lock lock(mutex_);
  obstacle_ = std::move(obstacle);
}

}  // namespace jobdock::runner
