#include "pool/pool.hpp"

#include <random>

#include "model/text.hpp"
#include "pool/dispatch/dispatcher.hpp"
#include "pool/workers/supervisor.hpp"
#include "store/queue_client.hpp"
#include "system/poller_set.hpp"

namespace jobdock::runner {
namespace {

// After the drain's deadline: for killed processes to end, and for their jobs to go back.
constexpr Millis drain_overtime = std::chrono::seconds(1);

}  // namespace

struct Pool::Parts {
  Parts(const PoolContext& context, const Shared& shared)
      : supervisor(context),
        dispatcher(context, supervisor, std::random_device()()),
        redis(shared.redis, context.queue),
        poller(shared.pollers) {}

  void commit() {
    JobKinds kinds = supervisor.commit();
    dispatcher.use_plan(supervisor.config(), std::move(kinds));
  }

  Supervisor supervisor;
  Dispatcher dispatcher;
  QueueClient::Queue redis;
  PollerSet::Member poller;
};

Pool::Pool(PoolContext context, Shared shared)
    : context_(std::move(context)),
      shared_(shared),
      outage_(context_.log, "queue " + quote(context_.queue)) {}

Pool::~Pool() = default;

std::future<Pool::Failures> Pool::prepare(PoolPlan plan) {
  const auto promise = std::make_shared<std::promise<Failures>>();
  std::future<Failures> future = promise->get_future();
  post([this, promise, plan = std::move(plan)] {
    next_plan_ = plan;
    parts_->supervisor.prepare(plan, Clock::now());
    preparing_ = promise;
  });
  return future;
}

std::future<void> Pool::commit() {
  const auto promise = std::make_shared<std::promise<void>>();
  std::future<void> future = promise->get_future();
  post([this, promise] {
    parts_->commit();
    plan_ = std::exchange(next_plan_, {});
    workers_ = parts_->dispatcher.scale().workers();
    promise->set_value();
  });
  return future;
}

void Pool::drain(Instant deadline) {
  drain_deadline_ = std::min(drain_deadline_.load(), deadline);
  wake();
}

std::future<bool> Pool::drain_if_idle() {
  const auto promise = std::make_shared<std::promise<bool>>();
  std::future<bool> future = promise->get_future();
  post([this, promise] {
    if (!holds_jobs()) drain(Clock::now());
    promise->set_value(!holds_jobs());
  });
  return future;
}

void Pool::wake() {
  woken_ = true;
  shared_.wakeup.notify();
}

std::string Pool::stall_reason() const {
  const std::scoped_lock lock(mutex_);
  const bool is_stuck = Clock::now() - stuck_after > std::min(turn_started_.load(), asked_at_.load());
  if (stall_reason_.empty() && !is_stuck) return "";
  return cat("queue ", quote(context_.queue), " ",
             stall_reason_.empty() ? "is stuck in a call to Redis or the system" : stall_reason_);
}

void Pool::post(Task task) {
  const std::scoped_lock lock(mutex_);
  if (!closed_) tasks_.push_back(std::move(task));
  wake();
}

bool Pool::is_due(Instant now) const {
  return now >= wakes_by() || (parts_ && parts_->poller.is_due(now));
}

bool Pool::holds_jobs() const {
  return parts_ && parts_->dispatcher.holds_jobs();
}

Instant Pool::wakes_by() const {
  if (!parts_) return drain_deadline_.load() == never ? next_start_ : Instant();
  return woken_ || parts_->redis.has_news() ? Instant() : never;
}

void Pool::take_turn() noexcept try {
  const Instant now = Clock::now();
  if (!parts_ && drain_deadline_.load() != never) return end();
  turn_started_ = now;
  if (!parts_) make_parts(now);
  parts_->poller.clear();
  if (woken_.exchange(false)) run_tasks();
  work(now);
  publish_state(now);
  turn_started_ = never;

  const Instant deadline = drain_deadline_;
  if (!parts_->dispatcher.is_draining()) return;
  if (now >= deadline + drain_overtime ||
      (!parts_->supervisor.has_processes() && !parts_->dispatcher.has_jobs_to_settle()))
    return end();
  parts_->poller.wake_by(deadline + drain_overtime);
} catch (const std::exception& error) {
  fail(error.what());
}

void Pool::make_parts(Instant now) {
  parts_ = std::make_unique<Parts>(context_, shared_);
  if (plan_.bindings) {
    parts_->supervisor.prepare(plan_, now);
    parts_->commit();
  }
  if (next_plan_.bindings) parts_->supervisor.prepare(next_plan_, now);
  woken_ = true;
}

// A task stays until it has been carried out, so that new parts get one that threw.
void Pool::run_tasks() {
  for (std::unique_lock lock(mutex_); !tasks_.empty(); tasks_.pop_front()) {
    const Task& task = tasks_.front();
    lock.unlock();
    if (drain_deadline_.load() == never) task();
    lock.lock();
  }
  if (drain_deadline_.load() == never) return;
  parts_->dispatcher.drain(drain_deadline_);
  preparing_.reset();
}

void Pool::work(Instant now) {
  auto& [supervisor, dispatcher, redis, poller] = *parts_;
  WorkerReport report = supervisor.update(poller, now);
  if (dispatcher.is_draining()) supervisor.retire();
  supervisor.maintain(dispatcher.scale(), now);
  dispatcher.on_report(std::move(report), now);
  while (std::optional<QueueReply> reply = redis.take_reply()) dispatcher.on_reply(std::move(*reply), now);
  if (redis.take_notification()) dispatcher.on_notification();

  // The lease is read after the time. If it has run out by then, its renewal wakes the pool.
  now = Clock::now();
  dispatcher.on_lease(context_.lease.state());
  if (const std::optional<QueueRequest> request = dispatcher.decide(now)) redis.send(*request);
  supervisor.maintain(dispatcher.scale(), now);
  supervisor.prepare_wait(poller);
  poller.wake_by(dispatcher.next_decision(now));
}

void Pool::publish_state(Instant now) {
  const Supervisor& supervisor = parts_->supervisor;
  const Dispatcher& dispatcher = parts_->dispatcher;
  if (std::optional<Failures> failures = preparing_ ? supervisor.preparation() : std::nullopt) {
    std::exchange(preparing_, nullptr)->set_value(std::move(*failures));
  }
  workers_ = supervisor.has_plan() ? dispatcher.scale().workers() : 0;
  asked_at_ = dispatcher.fetcher().asked_at();
  // An epoch may open again and again, while each exchange in it fails.
  const std::string& error = dispatcher.fetcher().error();
  serving_ = dispatcher.is_serving(now) && error.empty();
  if (serving_) {
    note_stall_reason(supervisor.stall_reason(now));
    cut_off_since_ = holds_jobs() ? asked_at_.load() : never;
    if (!holds_jobs()) outage_.succeeded();
  } else {
    note_stall_reason(cat("is waiting for Redis", error.empty() ? "" : ": ", error));
    if (holds_jobs()) cut_off_since_ = stuck_since();
  }
}

void Pool::note_stall_reason(std::string_view reason) {
  if (reason == stall_reason_) return;
  const std::scoped_lock lock(mutex_);
  stall_reason_ = reason;
}

// An exception is the end of memory, or a bug, and may leave the parts in any state. So their workers are
// killed, and a new dispatcher gives back all that Redis holds for this pool.
void Pool::fail(std::string_view error) noexcept {
  parts_.reset();
  serving_ = false;
  cut_off_since_ = stuck_since();
  turn_started_ = asked_at_ = never;
  note_stall_reason("lacks memory");  // short enough to need none
  next_start_ = Clock::now() + outage_.failed(error);
}

// On the loop's thread, whose children the worker processes are.
void Pool::end() noexcept {
  parts_.reset();
  preparing_.reset();
  cut_off_since_ = asked_at_ = never;
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  tasks_.clear();
  drained_ = true;
  drained_.notify_all();
}

}  // namespace jobdock::runner
