#include "simulation/model_redis.hpp"

#include <algorithm>

namespace jobdock::simulation {
namespace {

constexpr Millis longest_wait = std::chrono::minutes(10);
constexpr int64_t look_interval_ms = 2000;

}  // namespace

void ModelRedis::enqueue(Record job, Millis time) {
  if (time > Millis(0)) return delay(job, time);
  job.due_ms = now_ms;
  push_back(encode_record(job));
}

void ModelRedis::push_back(std::string record) {
  waiting.push_back(std::move(record));
  if (waiting.size() == 1) observer.notified();
}

void ModelRedis::push_front(std::string record) {
  waiting.push_front(std::move(record));
  if (waiting.size() == 1) observer.notified();
}

void ModelRedis::delay(Record job, Millis time) {
  job.due_ms = now_ms + time.count() + 1;
  job.recoveries = 0;
  if (delayed.empty() || job.due_ms < delayed.begin()->first) observer.notified();
  delayed.emplace(job.due_ms, encode_record(job));
}

bool ModelRedis::is_current(const QueueRequest& request) const {
  const auto lease = leases.find(request.lease);
  return lease != leases.end() && (request.epoch >= lease->second.epoch || !fences_epochs);
}

const std::string* ModelRedis::held(const std::string& lease, Token token) const {
  const auto found = leases.find(lease);
  if (found == leases.end() || !found->second.held.contains(token)) return nullptr;
  return &found->second.held.at(token);
}

size_t ModelRedis::unfinished() const {
  size_t count = waiting.size() + delayed.size();
  for (const auto& [job, records] : parked) count += records.size();
  for (const auto& [id, lease] : leases) count += lease.held.size();
  return count;
}

QueueReply ModelRedis::carry_out(const QueueRequest& request) {
  if (!is_current(request)) return {QueueReply::Kind::lease_lost};
  Lease& lease = leases.at(request.lease);
  QueueReply reply;
  if (request.opens) {
    reply.kind = QueueReply::Kind::opened;
    lease.epoch = request.epoch;
    for (const auto& [token, record] : lease.held) reply.held.push_back(token);
    return reply;
  }
  unstarted_ = 0;
  for (const Ack* ack : request.acks.acks()) acknowledge(request.lease, *ack);
  for (const KeyRequest& wish : request.keys) reply.keys.push_back(acquire(request.lease, wish));
  reply.claim = claim(lease, request.claim);
  return reply;
}

void ModelRedis::acknowledge(const std::string& lease, const Ack& ack) {
  if (held(lease, ack.token) == nullptr || ack.kind == Ack::Kind::running) return;
  const std::string record = std::move(leases.at(lease).held.extract(ack.token).mapped());
  observer.acknowledged(decode_record(record), ack);
  unstarted_ += ack.has_started ? 0 : 1;
  totals.done += ack.kind == Ack::Kind::done ? 1 : 0;
  totals.discarded += ack.kind == Ack::Kind::discarded ? 1 : 0;
  totals.failed += ack.kind == Ack::Kind::failed ? 1 : 0;
  if (ack.kind == Ack::Kind::back) push_front(record);
  if (ack.kind == Ack::Kind::later) {
    constexpr size_t stamp_bytes = 8;
    delay(decode_record(record.substr(0, stamp_bytes) + ack.payload), ack.delay);
  }
  if (ack.kind == Ack::Kind::parked) {
    parked[ack.payload].push_back(record);
    if (parked[ack.payload].size() == 1) observer.notified();
  }
  // Any other key is free now that its job has left.
  if (!ack.key.empty() && ack.keep_key > Millis(0)) keys_[ack.key] = {.is_kept = true};
  if (const auto awaited = waiters_.find(ack.key); awaited != waiters_.end())
    awaited->second.next_look_ms = now_ms;
}

KeyState ModelRedis::acquire(const std::string& lease, const KeyRequest& wish) {
  Key& key = keys_[std::string(wish.key)];
  if (key.is_kept) {
    acknowledge(lease, {.token = wish.token, .has_started = false});
    return KeyState::kept;
  }
  if (held(key.lease, key.token) != nullptr && (key.lease != lease || key.token != wish.token)) {
    Record job = decode_record(*held(lease, wish.token));
    job.first_due_ms = job.first_due_ms > 0 ? job.first_due_ms : job.due_ms;
    job.due_ms = now_ms + longest_wait.count();
    job.recoveries = 0;
    Waiters& waiters =
        waiters_.try_emplace(std::string(wish.key), Waiters{now_ms + look_interval_ms}).first->second;
    waiters.jobs.emplace_back(job.due_ms, encode_record(job));
    acknowledge(lease, {.kind = Ack::Kind::later,
                        .token = wish.token,
                        .has_started = false,
                        .delay = longest_wait - Millis(1),
                        .payload = encode_body(job)});
    return KeyState::busy;
  }
  key = {.lease = lease, .token = wish.token};
  return KeyState::acquired;
}

std::optional<Millis> ModelRedis::wake_waiters() {
  std::multimap<int64_t, std::string> due;
  for (const auto& [name, waiters] : waiters_) {
    if (waiters.next_look_ms <= now_ms) due.emplace(waiters.next_look_ms, name);
  }
  for (const auto& [time, name] : due) {
    auto& [next_look_ms, jobs] = waiters_.at(name);
    const Key& key = keys_.at(name);
    for (size_t wanted = key.is_kept                             ? jobs.size()
                         : held(key.lease, key.token) == nullptr ? 1
                                                                 : 0;
         wanted > 0 && !jobs.empty(); jobs.pop_front()) {
      const auto [first, end] = delayed.equal_range(jobs.front().first);
      const auto found = std::find_if(
          first, end, [&job = jobs.front().second](const auto& entry) { return entry.second == job; });
      if (found == end || found->first <= now_ms) continue;
      enqueue(decode_record(found->second), Millis(0));
      delayed.erase(found);
      --wanted;
    }
    next_look_ms = now_ms + look_interval_ms;
    if (jobs.empty()) waiters_.erase(name);
  }
  std::optional<Millis> next;
  for (const auto& [name, waiters] : waiters_)
    next = std::min(next.value_or(max_duration), Millis(waiters.next_look_ms - now_ms));
  return next;
}

Claim ModelRedis::claim(Lease& lease, const ClaimRequest& request) {
  Claim claim{
      .now_ms = now_ms, .paused = paused, .workers = workers_, .exhausted = true, .next_due = wake_waiters()};
  while (!delayed.empty() && delayed.begin()->first <= now_ms)
    push_back(std::move(delayed.extract(delayed.begin()).mapped()));
  if (!delayed.empty())
    claim.next_due = std::min(claim.next_due.value_or(max_duration), Millis(delayed.begin()->first - now_ms));

  size_t wanted = request.count;
  const int64_t now_us = now_ms * 1000;
  const int64_t interval_us = request.start_interval.count() / 1000;
  int64_t start_us = next_start_us_ - unstarted_ * interval_us;
  if (interval_us > 0) {
    if (start_us < now_us - 20'000) start_us = now_us - (interval_us < 20'000 ? 20'000 : 0);
    start_us = std::min(start_us, now_us + interval_us);
    wanted = std::min<size_t>(wanted, start_us > now_us ? 0 : (now_us - start_us) / interval_us + 1);
  }

  if (!paused) {
    for (const std::string& job : request.runnable) {
      if (!claim.exhausted || !parked.contains(job)) continue;
      take(parked.at(job), wanted, claim);
      if (parked.at(job).empty()) parked.erase(job);
    }
    if (claim.exhausted && !waiting.empty()) {
      take(waiting, wanted, claim);
      claim.exhausted = waiting.empty();
    }
  }
  for (Token token = request.first_token; const std::string& record : claim.records)
    lease.held[token++] = record;
  claim.waiting = std::ssize(waiting);

  if (interval_us > 0 && (!claim.records.empty() || unstarted_ > 0 || start_us > now_us)) {
    next_start_us_ = start_us + std::ssize(claim.records) * interval_us;
    claim.next_start = std::chrono::microseconds(std::max<int64_t>(0, next_start_us_ - now_us));
  }
  return claim;
}

void ModelRedis::take(std::deque<std::string>& list, size_t wanted, Claim& claim) {
  for (; !list.empty() && claim.records.size() < wanted; list.pop_front())
    claim.records.push_back(list.front());
  claim.exhausted = claim.records.size() < wanted;
}

bool ModelRedis::renew(const std::string& lease, Millis length, bool is_new) {
  if (!is_new && !leases.contains(lease)) return false;
  leases[lease].ends_ms = now_ms + length.count();
  return true;
}

void ModelRedis::reap_expired(const std::string& own) {
  std::vector<std::pair<int64_t, std::string>> expired;
  for (const auto& [id, lease] : leases) {
    if (lease.ends_ms <= now_ms && id != own) expired.emplace_back(lease.ends_ms, id);
  }
  std::ranges::sort(expired);
  for (const auto& [ended_ms, id] : expired) give_jobs_back(id, 1);
}

void ModelRedis::end_lease(const std::string& lease) {
  if (leases.contains(lease)) give_jobs_back(lease, 0);
}

void ModelRedis::give_jobs_back(const std::string& lease, int recoveries) {
  const std::map<Token, std::string> jobs = std::move(leases.extract(lease).mapped().held);
  for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
    Record record = decode_record(job->second);
    record.recoveries += recoveries;
    observer.recovered(record);
    push_front(encode_record(record));
  }
  if (!jobs.empty()) observer.notified();
}

void ModelRedis::pause(bool is_paused) {
  paused = is_paused;
  observer.notified();
}

void ModelRedis::scale(int workers) {
  workers_ = workers;
  observer.notified();
}

}  // namespace jobdock::simulation
