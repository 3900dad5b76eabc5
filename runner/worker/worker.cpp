#include "worker/worker.hpp"

#include <unistd.h>

#include "worker/programs.hpp"

namespace jobdock::runner {

Worker::Worker(Workplace& workplace, int lane, std::vector<HandlerInstance> handlers)
    : workplace_(workplace),
      marks_(workplace.marks.lane(lane)),
      socket_(Descriptor(first_lane_fd + lane)),
      handlers_(std::move(handlers)),
      call_(marks_, [this](const Report& report) { socket_.send(encode(report)); }) {}

void Worker::serve() {
  while (const std::optional<std::string_view> frame = socket_.receive()) {
    ++workplace_.busy_workers;
    work(decode_run(*frame));
    --workplace_.busy_workers;
    socket_.send(encode(Report{Report::Kind::idle}));
  }
}

void Worker::work(const Run& run) {
  const size_t step = run.as_batch ? run.jobs.size() : 1;
  Instant now = Clock::now();
  for (size_t first = 0; first < run.jobs.size(); first += step) {
    const std::span<Mark> marks(&marks_.jobs.at(first), step);
    if (!start(marks, now)) return;
    const HandlerInstance& instance = handlers_.at(run.jobs[first].handler);
    const int stops_before = stop_signals();
    call_.make(instance.handler, instance.self.get(), std::span(run.jobs).subspan(first, step), first);
    if (is_fork()) _exit(EXIT_FAILURE);
    while (workplace_.marks.process().is_being_killed) pause();

    now = Clock::now();
    for (Mark& mark : marks) mark.ended.store(now, std::memory_order_relaxed);
    if (step > 1 && call_.abandoned()) {
      socket_.send(encode(Report{.kind = Report::Kind::abandoned, .outcome{.text = *call_.abandoned()}}));
      return;
    }
    const bool was_signalled = stop_signals() != stops_before;
    for (size_t job = 0; job < step; ++job) tell(first + job, call_.take_outcome(job), was_signalled);
  }
}

// Nothing starts once another host may have the jobs, or while another thread takes the process down.
bool Worker::start(std::span<Mark> marks, Instant now) const {
  if (now >= workplace_.lease.get() || workplace_.marks.process().culprit != ProcessMarks::no_culprit) {
    return false;
  }
  for (Mark& mark : marks) {
    mark.started.store(now, std::memory_order_relaxed);
    if (!mark.leave_lent(Mark::running)) return false;
  }
  return true;
}

void Worker::tell(size_t job, Outcome outcome, bool was_signalled) {
  const bool simply_done =
      outcome.kind == Outcome::Kind::done && outcome.text.empty() && outcome.emitted.empty();
  if (!simply_done) {
    socket_.send(encode(Report{.kind = Report::Kind::outcome,
                               .job = job,
                               .outcome = std::move(outcome),
                               .was_signalled = was_signalled}));
  }
  marks_.jobs[job].state.store(simply_done ? Mark::done : Mark::reported, std::memory_order_release);
}

}  // namespace jobdock::runner
