#include "simulation/simulated_host.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace jobdock::simulation {
namespace {

using namespace std::chrono_literals;

JobConfig config_of(std::string_view job) {
  JobConfig config{.tries = Scenario::tries, .backoff{.first = 5ms, .jitter = 0.5}};
  if (job == "Keyed") config.idempotency = {KeyTemplate("{key}"), 1h, false};
  if (job == "Batch") config.batch = {5, 20ms};
  return config;
}

}  // namespace

// A copy that owns its memory, as bytes on the network do.
struct SimulatedHost::SentRequest {
  SentRequest(const QueueRequest& original, PlantedFault planted)
      : runnable(original.claim.runnable.begin(), original.claim.runnable.end()),
        request{original.lease, original.epoch, original.opens, {}, {}, original.claim} {
    request.claim.runnable = runnable;
    for (const Ack* ack : original.acks.acks()) {
      if (planted == PlantedFault::acks_are_dropped && ack->token % 50 == 0) continue;
      acks.push_back(*ack);
      if (ack->record != nullptr)
        acks.back().record =
            &records.emplace_back(decode_record(bytes.emplace_back(encode_record(*ack->record))));
    }
    if (planted == PlantedFault::jobs_go_back_in_reverse) std::ranges::reverse(acks);
    for (const Ack& ack : acks) request.acks.add(ack);
    for (const auto& [token, key] : original.keys) request.keys.push_back({token, keys.emplace_back(key)});
  }

  std::deque<std::string> bytes;
  std::deque<Record> records;
  std::vector<Ack> acks;
  std::deque<std::string> keys;
  std::vector<std::string> runnable;
  QueueRequest request;
};

SimulatedHost::SimulatedHost(World& world, const Options& options)
    : world_(world),
      options_(options),
      workers_(world, {.lease = lease_,
                       .before_assignment =
                           [this] {
                             require(workers_.busy() < dispatcher_.scale().workers(),
                                     "no more jobs run than there are workers");
                             require(!knows_of_pause_ && drain_deadline_ == never,
                                     "no job starts in a pause or a drain");
                           },
                       .wake = [this] { wake(); }}),
      dispatcher_(context_, workers_, world.any(1, 1'000'000)) {}

void SimulatedHost::start() {
  reload(true);
  beat();
}

void SimulatedHost::later(Nanos time, std::function<void()> event) {
  world_.after(time, [weak = weak_from_this(), event = std::move(event)]() mutable {
    const std::shared_ptr<SimulatedHost> host = weak.lock();
    if (!host || host->has_stopped_) return;
    if (const Nanos frozen = host->frozen_until_ - host->world_.now(); frozen > Nanos(0))
      return host->later(frozen, std::move(event));
    event();
  });
}

void SimulatedHost::reload(bool complete) {
  if (drain_deadline_ != never) return;
  for (SimulatedWorkers::Group& group : workers_.groups) group.is_retired = true;
  const auto new_target = [&] {
    return Target{std::make_shared<PluginVersion>("plugin", nullptr, Manifest()), 0, false,
                  &workers_.groups.emplace_back(workers_)};
  };
  JobKinds kinds;
  JobKind kind{.active = new_target(), .canary_percent = 30};
  if (world_.one_in(3)) kind.canary = new_target();
  for (const char* job : {"Plain", "Keyed", "Batch", "Rare"}) {
    if (job == std::string_view("Rare") && !complete && world_.one_in(2)) continue;
    kind.config = config_of(job);
    kinds[job] = std::make_shared<JobKind>(kind);
  }
  QueueConfig config{.workers = world_.keeps_order ? 1 : world_.any(1, 6)};
  config.most_workers = config.workers * (world_.keeps_order ? 1 : world_.any(1, 2));
  has_rate_ = !complete && world_.one_in(6);
  if (has_rate_) config.start_interval = 5ms;
  dispatcher_.use_plan(config, std::move(kinds));
  wake();
}

void SimulatedHost::make_workers_fail_for(Nanos time) {
  SimulatedWorkers::Group& group = workers_.groups.back();
  group.state = world_.one_in(2) ? Target::Health::failing : Target::Health::slow_to_start;
  wake();
  later(time, [this, &group] {
    group.state = Target::Health::available;
    take_turn();
  });
}

void SimulatedHost::cut_off_for(Nanos time) {
  cut_off_until_ = std::max(cut_off_until_, world_.now() + time);
  break_connection(world_.up_to(100ms));
}

void SimulatedHost::drain(Nanos grace) {
  later(Nanos(0), [this, grace] {
    drain_deadline_ = std::min(drain_deadline_, world_.now() + grace);
    dispatcher_.drain(drain_deadline_);
    for (SimulatedWorkers::Group& group : workers_.groups) group.is_retired = true;
    later(grace + 1s, [this] { take_turn(); });
    take_turn();
  });
}

void SimulatedHost::notify() {
  if (world_.planted == PlantedFault::notifications_are_dropped) return;
  later(world_.up_to(options_.distance), [this, connection = connection_] {
    is_notified_ |= connection == connection_;
    take_turn();
  });
}

void SimulatedHost::take_turn() {
  const Instant now = world_.now();
  turns_at_once_ = std::exchange(last_turn_, now) == now ? turns_at_once_ + 1 : 0;
  require(turns_at_once_ < 2000, "a dispatcher with nothing to do sleeps");

  dispatcher_.on_report(workers_.take_report(), now);
  for (; !replies_.empty(); replies_.pop_front()) {
    if (replies_.front().kind == QueueReply::Kind::exchanged) knows_of_pause_ = replies_.front().claim.paused;
    dispatcher_.on_reply(std::move(replies_.front()), now);
  }
  if (std::exchange(is_notified_, false)) dispatcher_.on_notification();
  dispatcher_.on_lease(lease_);
  if (const std::optional<QueueRequest> request = dispatcher_.decide(now)) send(*request);

  if (drain_deadline_ != never && (!dispatcher_.holds_jobs() || now >= drain_deadline_ + 1s)) {
    workers_.stop_running_jobs();
    if (!is_cut_off()) world_.redis().end_lease(lease_.id);
    has_stopped_ = true;
    return;
  }
  const Instant next = std::max(dispatcher_.next_decision(now), now);
  if (next == never || (next == next_turn_ && next != now)) return;
  next_turn_ = next;
  later(next - now, [this, next] {
    if (next_turn_ == next) take_turn();
  });
}

// A request may be lost, or reach Redis long after its sender has given up, or lose its reply.
void SimulatedHost::send(const QueueRequest& request) {
  const int connection = connection_;
  const bool breaks = is_cut_off() || world_.one_in(world_.fault_rarity);
  if (breaks) break_connection(world_.up_to(200ms));
  if (is_cut_off() || (breaks && world_.one_in(3))) return;

  const auto any_delay = [&] {
    return world_.up_to(world_.one_in(world_.fault_rarity) ? 500ms : options_.distance);
  };
  const Nanos there = breaks && world_.one_in(2) ? world_.up_to(1s) : any_delay();
  const auto sent = std::make_shared<SentRequest>(request, world_.planted);
  world_.after(there, [&world = world_, weak = weak_from_this(), sent, connection, back = any_delay()] {
    world.scenario->on_request(sent->request);
    QueueReply reply = world.redis().carry_out(sent->request);
    if (world.planted == PlantedFault::a_held_job_goes_unreported && !reply.held.empty())
      reply.held.pop_back();
    if (world.planted == PlantedFault::busy_keys_count_as_acquired)
      std::ranges::replace(reply.keys, KeyState::busy, KeyState::acquired);
    const std::shared_ptr<SimulatedHost> host = weak.lock();
    if (!host) return;
    host->later(back, [host = host.get(), reply = std::move(reply), connection] {
      if (connection != host->connection_) return;
      host->replies_.push_back(reply);
      host->take_turn();
    });
  });
}

void SimulatedHost::break_connection(Nanos noticed_after) {
  ++connection_;
  idle_since_ = never;
  later(noticed_after, [this] {
    ++connection_;
    replies_.push_back({.kind = QueueReply::Kind::interrupted, .error = world_.one_in(4) ? "" : "it broke"});
    take_turn();
  });
}

// As the LeaseKeeper's.
void SimulatedHost::beat() {
  later(options_.lease_length / 5, [this] { beat(); });
  if (is_cut_off()) return;
  const bool had_lease = world_.now() < lease_.deadline;
  if (!world_.redis().renew(lease_.id, options_.lease_length, false)) {
    lease_.id = cat("lease", ++world_.leases);
    world_.redis().renew(lease_.id, options_.lease_length, true);
  }
  lease_.deadline = world_.now() + options_.lease_length * 9 / 10;
  if (!had_lease) wake();
  world_.redis().reap_expired(lease_.id);
}

void SimulatedHost::enforce_lease() {
  if (world_.now() >= lease_.deadline && world_.planted != PlantedFault::workers_ignore_the_lease)
    workers_.stop_running_jobs();
}

void SimulatedHost::check_progress() {
  const Instant now = world_.now();
  const bool could_work = now >= frozen_until_ && dispatcher_.is_serving(now) && !dispatcher_.is_draining() &&
                          !dispatcher_.holds_jobs() && !has_rate_ && world_.redis().has_jobs_to_start();
  idle_since_ = could_work ? std::min(idle_since_, now) : never;
  // Long enough for a slow reply.
  const Nanos patience = world_.has_slow_network ? 2s : 200ms;
  require(idle_since_ == never || now < idle_since_ + patience, "an idle host takes jobs that wait");
}

}  // namespace jobdock::simulation
