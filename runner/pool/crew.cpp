#include "pool/crew.hpp"

#include "model/counters.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

constexpr size_t max_solos = 16;
constexpr Millis solo_idle_time = std::chrono::seconds(2);
// Loading many processes at once would only slow each of them into its timeout.
constexpr int max_loading = 8;
// How long jobs wait in the host for a process, before they make way for others.
constexpr Millis start_patience = std::chrono::seconds(1);
// A process that has lived this long did start properly.
constexpr Millis probation = std::chrono::seconds(1);

bool serves(const CrewProcess& process) {
  return process.has_loaded() && !process.is_retired();
}

bool is_loading(const CrewProcess& process) {
  return !process.has_loaded();
}

Lane* first_free_lane(std::list<CrewProcess>& processes) {
  for (CrewProcess& process : processes) {
    if (Lane* lane = process.free_lane()) return lane;
  }
  return nullptr;
}

}  // namespace

Crew::Crew(const PoolSite& site, Recipe recipe)
    : site_(site),
      recipe_(std::move(recipe)),
      trouble_(site.log, cat("plugin ", quote(recipe_.version->name), " on queue ", quote(site.queue)),
               std::chrono::seconds(5)) {}

void Crew::start(Instant now) {
  if (!std::exchange(started_, true)) spawn_wanted_at_ = now;
}

void Crew::disband() {
  disbanded_ = true;
  for (Processes* processes : {&regulars_, &solos_}) {
    for (CrewProcess& process : *processes) process.retire();
  }
}

void Crew::watch(Poller& poller) const {
  for (const CrewProcess& process : regulars_) process.watch(poller);
  for (const CrewProcess& process : solos_) {
    process.watch(poller);
    if (serves(process) && process.busy_lanes() == 0) poller.wake_by(process.last_used() + solo_idle_time);
  }
  if (disbanded_) return;
  poller.wake_by(spawn_wanted_at_);
  if (is_available(Clock::now())) poller.wake_by(unavailable_at_);
}

void Crew::update(const Poller& poller, Instant now, Returns& returns) {
  const size_t ended_before = returns.ended.size();
  for (Processes* processes : {&regulars_, &solos_}) {
    processes->remove_if([&](CrewProcess& process) {
      process.update(poller, now, returns);
      if (process.ending()) note_ending(process, now);
      lacks_solo_ |= processes == &solos_ && process.ending() && !process.has_loaded();
      return process.ending().has_value();
    });
  }
  has_new_runs_ |= returns.ended.size() > ended_before;
  if (has_new_runs_ && complete_ && error_.empty()) trouble_.succeeded();
}

// A crash that a job caused is paid for by that job's attempts. Only a process that never got to work slows
// the starting of the next.
void Crew::note_ending(const CrewProcess& process, Instant now) {
  const bool failed_to_load = !process.has_loaded() && !process.is_retired();
  if (process.crashed() || (failed_to_load && !process.lacked_resources()))
    site_.counters.crashes.add(recipe_.version->name, *process.ending());
  if (disbanded_) return;
  const bool died_young = process.crashed() && !process.has_worked() && now - process.last_used() < probation;
  if (died_young || failed_to_load) back_off(*process.ending(), process.lacked_resources(), now);
}

void Crew::back_off(std::string error, bool lacks_resources, Instant now) {
  lacks_resources_ = lacks_resources;
  error_ = std::move(error);
  next_spawn_ = now + trouble_.failed(error_);
}

void Crew::maintain(int workers, int64_t max_memory, Instant now) {
  spawn_wanted_at_ = never;
  if (!started_ || disbanded_) return;
  retire_spent(max_memory, now);

  const int lanes = recipe_.isolate ? 1 : workers;
  const int wanted = recipe_.isolate ? workers : 1;
  int fitting = 0;
  int ready = 0;
  for (CrewProcess& process : regulars_) {
    if (process.is_retired() || process.lanes() != lanes) continue;
    if (++fitting > wanted) process.retire();
    ready += serves(process) ? 1 : 0;
  }
  complete_ = ready == wanted;
  // After a change of size, the old process serves until the new one can.
  for (CrewProcess& process : regulars_) {
    if (process.lanes() != lanes && (complete_ || !process.has_loaded())) process.retire();
  }

  // While starts fail, one process at a time finds out whether they still do.
  const int room =
      (error_.empty() ? max_loading : 1) - static_cast<int>(std::ranges::count_if(regulars_, is_loading));
  for (int count = std::min(wanted - fitting, room); count > 0; --count) spawn(regulars_, lanes, now);
  lacks_solo_ = lacks_solo_ && std::ranges::none_of(solos_, serves);
  if (lacks_solo_ && std::ranges::none_of(solos_, is_loading)) spawn(solos_, 1, now);

  if (std::ranges::any_of(regulars_, serves) && !lacks_solo_) {
    unavailable_at_ = never;
    if (complete_) error_.clear();
  } else {
    unavailable_at_ = std::min(unavailable_at_, error_.empty() ? now + start_patience : now);
  }
}

void Crew::retire_spent(int64_t max_memory, Instant now) {
  for (CrewProcess& process : solos_) {
    if (serves(process) && process.busy_lanes() == 0 && now >= process.last_used() + solo_idle_time)
      process.retire();
  }
  if (!std::exchange(has_new_runs_, false) || max_memory == 0) return;
  for (Processes* processes : {&regulars_, &solos_}) {
    for (CrewProcess& process : *processes) {
      if (!serves(process) || !process.has_worked() || process.last_used() != now) continue;
      const int64_t bytes = process.resident_bytes();
      if (bytes <= max_memory) continue;
      site_.log.info("worker process is past max_memory, and is replaced",
                     {{"plugin", recipe_.version->name}, {"queue", site_.queue}, {"bytes", bytes}});
      process.retire();
    }
  }
}

bool Crew::spawn(Processes& processes, int lanes, Instant now) {
  try {
    if (now >= next_spawn_) {
      processes.emplace_back(site_, *recipe_.version, recipe_.settings, recipe_.folder, lanes);
      return true;
    }
  } catch (const std::system_error& error) {
    back_off(error.what(), true, now);
  }
  spawn_wanted_at_ = next_spawn_;
  return false;
}

Lane* Crew::free_lane(bool alone, Instant now) {
  start(now);
  if (!alone || recipe_.isolate) return first_free_lane(regulars_);
  Lane* lane = first_free_lane(solos_);
  if (lane == nullptr && solos_.size() < max_solos && std::ranges::none_of(solos_, is_loading))
    lacks_solo_ |= !spawn(solos_, 1, now) && lacks_resources_;
  return lane;
}

int Crew::busy_lanes() const {
  int busy = 0;
  for (const Processes* processes : {&regulars_, &solos_}) {
    for (const CrewProcess& process : *processes) busy += process.busy_lanes();
  }
  return busy;
}

void Crew::take_back(Returns& returns) {
  for (CrewProcess& process : regulars_) process.take_back(returns);
}

void Crew::kill_busy(std::string_view reason) {
  for (Processes* processes : {&regulars_, &solos_}) {
    for (CrewProcess& process : *processes) {
      if (process.busy_lanes() > 0) process.kill(reason);
    }
  }
}

void Crew::list_tokens(std::vector<Token>& tokens) const {
  for (const Processes* processes : {&regulars_, &solos_}) {
    for (const CrewProcess& process : *processes) process.list_tokens(tokens);
  }
}

}  // namespace jobdock::runner
