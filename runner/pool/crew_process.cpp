#include "pool/crew_process.hpp"

#include "model/text.hpp"
#include "model/wire.hpp"

namespace jobdock::runner {
namespace {

// For the other jobs of a process that must be killed, and for the destructors of one that was told to end.
constexpr Millis last_grace = std::chrono::seconds(5);

}  // namespace

CrewProcess::CrewProcess(const PoolSite& site, const PluginVersion& version,
                         const std::vector<Hello::Setting>& settings, const WorkFolder& folder, int lanes)
    : site_(site),
      version_(version),
      process_({.hello{version.copy->path, lanes, settings},
                .library = version.copy->lock.get(),
                .directory = folder.path(),
                .title = cat(site.queue, ": ", version.name, " ", version.manifest.version),
                .lease = site.lease.deadline(),
                .descriptors_to_leave = site.pools},
               [this](std::string_view line) {
                 site_.log.warn("plugin output",
                                {{"plugin", version_.name}, {"queue", site_.queue}, {"line", line}});
               }) {
  for (int index = 0; index < lanes; ++index) {
    lanes_.emplace_back(site, process_.lane(index), process_.marks().lane(index));
  }
}

void CrewProcess::watch(Poller& poller) const {
  process_.watch(poller);
  if (killed_for_ != Cause::none) return;
  for (const Lane& lane : lanes_) lane.watch(poller);
  poller.wake_by(retired_ && !hung_up_ && busy_lanes() == 0 ? Instant() : kill_at_);
}

void CrewProcess::update(const Poller& poller, Instant now, Returns& returns) {
  process_.update(poller);
  if (busy_lanes() > 0 || (has_loaded() && last_used_ == never)) last_used_ = now;
  const size_t ended_before = returns.ended.size();
  for (int index = 0; index < lanes() && killed_for_ == Cause::none && !ending(); ++index) {
    try {
      lanes_[index].update(poller, now, returns);
    } catch (const WireError&) {
      nonsense_lane_ = index;
      kill_for(Cause::nonsense);
    }
  }
  if (ending()) {
    settle_blame(returns);
  } else {
    enforce_deadlines(now);
  }
  worked_ |= returns.ended.size() > ended_before;
}

void CrewProcess::enforce_deadlines(Instant now) {
  const auto overdue = std::ranges::count_if(lanes_, [&](const Lane& lane) { return lane.is_overdue(now); });
  // One that crashes as it loads is left to end by itself: retiring it would hide that its start failed.
  const bool is_dying = has_loaded() && process_.marks().process().culprit != ProcessMarks::no_culprit;
  const int busy = busy_lanes();
  retired_ |= overdue > 0 || is_dying;
  if (retired_ && busy == 0 && !std::exchange(hung_up_, true)) {
    for (Lane& lane : lanes_) lane.hang_up();
    if (!has_loaded()) kill_for(Cause::host);
  }

  // A job that returns late, while the others have their grace, saves them.
  kill_at_ = overdue > 0 || is_dying || hung_up_ ? std::min(kill_at_, now + last_grace) : never;
  if (overdue > 0 && (overdue == busy || now >= kill_at_)) {
    kill_for(Cause::timeout);
  } else if (now >= kill_at_ && is_dying) {
    // It has named the job at fault, and so ends as the crash that it is.
    process_.kill();
    kill_at_ = never;
  } else if (now >= kill_at_) {
    kill_for(Cause::host);
  }
}

void CrewProcess::kill(std::string_view reason) {
  if (killed_for_ == Cause::none) kill_reason_ = reason;
  kill_for(Cause::host);
}

void CrewProcess::kill_for(Cause cause) {
  if (killed_for_ != Cause::none) return;
  killed_for_ = cause;
  killed_at_ = Clock::now();
  retired_ = true;
  process_.kill();
}

// Only a job that is surely at fault is charged. The others that were running run again, each in a process
// of its own, where no doubt can arise.
void CrewProcess::settle_blame(Returns& returns) {
  using Blame = Lane::Blame;
  for (Lane& lane : lanes_) lane.read_last_words(returns);
  const bool is_nonsense = killed_for_ == Cause::nonsense;
  const int culprit = is_nonsense ? nonsense_lane_ + 1 : process_.marks().process().culprit.load();
  const bool is_fenced = culprit == ProcessMarks::lease_expired;
  const auto running = std::ranges::count_if(lanes_, &Lane::was_running);
  worked_ |= running > 0;
  const std::string cause = is_nonsense ? "it wrote to a descriptor that is not its own" : *ending();

  crashed_ = has_loaded() && !hung_up_ && !is_fenced && (killed_for_ == Cause::none || is_nonsense);
  if (crashed_) {
    version_.score.add_crash();
    site_.log.error("worker process crashed",
                    {{"plugin", version_.name}, {"queue", site_.queue}, {"error", cause}});
  } else if (is_fenced) {
    site_.log.warn("worker process stopped, as the lease was not renewed in time",
                   {{"plugin", version_.name}, {"queue", site_.queue}});
  }

  for (int index = 0; Lane & lane : lanes_) {
    const bool is_named = ++index == culprit;
    if (killed_for_ == Cause::timeout && lane.is_overdue(killed_at_)) {
      lane.vacate(Blame::at_fault, lane.timeout_error() + ", and was killed", returns);
    } else if (killed_for_ == Cause::timeout) {
      lane.vacate(Blame::suspect, "another job of its worker process timed out", returns);
    } else if (!crashed_) {
      lane.vacate(Blame::blameless, is_fenced ? "the lease was not renewed in time" : kill_reason_, returns);
    } else {
      const bool is_at_fault =
          is_named || lanes() == 1 || (culprit == ProcessMarks::no_culprit && running == 1);
      lane.vacate(is_at_fault ? Blame::at_fault : Blame::suspect, cause, returns);
    }
  }
}

int CrewProcess::busy_lanes() const {
  return static_cast<int>(std::ranges::count_if(lanes_, &Lane::is_busy));
}

Lane* CrewProcess::free_lane() {
  if (retired_ || !has_loaded()) return nullptr;
  const auto free = std::ranges::find_if_not(lanes_, &Lane::is_busy);
  return free == lanes_.end() ? nullptr : &*free;
}

void CrewProcess::take_back(Returns& returns) {
  for (Lane& lane : lanes_) lane.take_back(returns);
}

void CrewProcess::list_tokens(std::vector<Token>& tokens) const {
  for (const Lane& lane : lanes_) lane.list_tokens(tokens);
}

}  // namespace jobdock::runner
