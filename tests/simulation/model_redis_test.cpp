// The same random operations on the model and on the real scripts must give the same replies and the same
// state.
#include "simulation/model_redis.hpp"

#include "store/enqueue.hpp"
#include "store/leases.hpp"
#include "store/queues.hpp"
#include "unit/property.hpp"
#include "unit/queue_session.hpp"
#include "unit/servers.hpp"

namespace jobdock::simulation {
namespace {

using namespace std::chrono_literals;

// All but its due time, which is by another clock.
std::string describe(const std::string& bytes) {
  const Record record = decode_record(bytes);
  return cat(record.job, record.data, "/", record.attempts, "/", record.recoveries);
}

template <class Records>
std::string describe_all(const Records& records) {
  std::string text;
  for (const std::string& record : records) text += describe(record) + " ";
  return text;
}

int64_t in_hours(Nanos time) {
  return std::chrono::round<std::chrono::hours>(time).count();
}

std::string describe(QueueReply reply) {
  std::ranges::sort(reply.held);
  const Claim& claim = reply.claim;
  std::string text = cat("kind ", static_cast<int>(reply.kind), ", held");
  for (const Token token : reply.held) text += cat(" ", token);
  for (const KeyState state : reply.keys) text += static_cast<char>(state);
  return cat(text, ", claimed ", describe_all(claim.records), claim.paused ? "paused" : "",
             claim.exhausted ? "exhausted" : "", ", workers ", claim.workers, ", left ", claim.waiting,
             ", due in ", claim.next_due ? in_hours(*claim.next_due) : -1, ", start in ",
             in_hours(claim.next_start));
}

// Times are whole hours, so the little that really passes decides nothing.
class BothStores {
 public:
  explicit BothStores(Redis& redis) : redis_(redis) {
    redis.command({"FLUSHALL"});
    for (Host& host : hosts_) take_new_lease(host);
  }

  void do_something() {
    Host& host = hosts_.at(any_number(0, 1));
    const int64_t choice = any_number(0, 19);
    if (choice < 5) return enqueue();
    if (choice < 14) return exchange(host);
    if (choice == 14) return ask({host.lease, ++host.epoch, true});
    if (choice == 15) return lose_lease(host);
    if (choice == 16) return control();
    let_an_hour_pass();
  }

  void compare() {
    const QueueFigures real = queue_figures(redis_, {"q"}).at(0);
    RC_ASSERT((ModelRedis::Totals{real.done, real.discarded, real.failed}) == model_.totals);
    RC_ASSERT(real.unfinished() == static_cast<int64_t>(model_.unfinished()));
    Strings waiting;
    for (const Reply& entry : redis_.command({"LRANGE", redis_.key("waiting:q"), "0", "-1"}).list)
      waiting.push_back(entry.text);
    RC_ASSERT(describe_all(waiting) == describe_all(model_.waiting));
  }

 private:
  struct Host {
    std::string lease;
    int64_t epoch = 0;
    Token next_token = 1;
    std::map<Token, std::string> keys;
  };

  void take_new_lease(Host& host) {
    host = {.lease = cat("lease", ++leases_), .epoch = 1};
    renew_lease(redis_, {host.lease, 1000h, "{}", true});
    model_.renew(host.lease, 1000h, true);
    ask({host.lease, host.epoch, true});
  }

  void ask(const QueueRequest& request) {
    RC_ASSERT(describe(carry_out(redis_, "q", request)) == describe(model_.carry_out(request)));
  }

  void enqueue() {
    const std::string data = cat(++jobs_);
    const std::string job = any_of({"A", "B"});
    const Millis delay = std::chrono::hours(std::max<int64_t>(0, any_number(-5, 2)));
    Submission submission;
    submission.add({.jobs = {{"q", delay, {.job = job, .data = data}}}});
    std::move(submission).submit(redis_, {});
    model_.enqueue({.job = job, .data = data}, delay);
  }

  Ack any_ack(Host& host, Token token) {
    using enum Ack::Kind;
    const Ack::Kind kind =
        std::array{done, done, discarded, failed, later, back, parked, running}.at(any_number(0, 7));
    Ack ack{.kind = kind, .token = token, .key = host.keys[token], .keep_key = kind == done ? 1000h : 0h};
    const std::string* held = model_.held(host.lease, token);
    Record job = held != nullptr ? decode_record(*held) : Record{.job = "A"};
    ++job.attempts;
    ack.has_started = any_number(0, 3) > 0;
    if (held != nullptr && ack.has_started && any_number(0, 1) == 1) ack.record = &untracked_;
    ack.delay = std::chrono::hours(any_number(1, 2));
    ack.payload = kind == parked ? std::string(job.job) : encode_body(job);
    return ack;
  }

  // Some acks are for jobs that have left, and some requests are of an earlier epoch.
  void exchange(Host& host) {
    QueueRequest request{host.lease, host.epoch - (any_number(0, 9) == 0 ? 1 : 0)};
    std::deque<Ack> acks;
    for (Token token = 1; token < host.next_token; ++token) {
      const bool is_held = model_.held(host.lease, token) != nullptr;
      const int64_t choice = any_number(0, is_held ? 2 : 20);
      if (choice == 0) request.acks.add(acks.emplace_back(any_ack(host, token)));
      if (choice != 1 || !is_held) continue;
      std::string& key = host.keys[token];
      if (key.empty()) key = cat("key", any_number(1, 3));
      request.keys.push_back({token, key});
    }
    const Strings runnable = any_number(0, 1) == 0 ? Strings{"A"} : Strings{"B", "A"};
    request.claim = {.count = static_cast<size_t>(any_number(0, 4)),
                     .first_token = host.next_token,
                     .start_interval = any_number(0, 7) == 0 ? 1h : 0h,
                     .runnable = runnable};
    host.next_token += request.claim.count;
    ask(request);
  }

  void lose_lease(Host& host) {
    if (any_number(0, 1) == 0) {
      end_lease(redis_, host.lease);
      model_.end_lease(host.lease);
    } else {
      redis_.command({"ZADD", redis_.key("leases"), "1", host.lease});
      while (reap_expired_lease(redis_, "another")) {
      }
      model_.leases.at(host.lease).ends_ms = 1;
      model_.reap_expired("another");
    }
    exchange(host);
    RC_ASSERT(renew_lease(redis_, {host.lease, 1h, "{}"}) == model_.renew(host.lease, 1h, false));
    take_new_lease(host);
  }

  void control() {
    const bool paused = any_number(0, 2) == 0;
    const auto workers = static_cast<int>(any_number(0, 3));
    set_paused(redis_, "q", paused);
    model_.pause(paused);
    set_workers(redis_, "q", workers);
    model_.scale(workers);
  }

  // Redis's clock cannot be set, so the times that it holds move back instead.
  void let_an_hour_pass() {
    constexpr Millis time = 1h + 1s;
    model_.now_ms += time.count();
    redis_.command({"EVAL", R"(
      for _, job in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do redis.call('ZINCRBY', KEYS[1], -ARGV[1], job) end
      for _, key in ipairs(redis.call('ZRANGE', KEYS[3], 0, -1)) do redis.call('ZINCRBY', KEYS[3], -ARGV[1], key) end
      local start = redis.call('HGET', KEYS[2], 'next_start')
      if start then redis.call('HSET', KEYS[2], 'next_start', start - ARGV[1] * 1000) end)",
                    "3", redis_.key("delayed:q"), redis_.key("queue:q"), redis_.key("awaited"),
                    cat(time.count())});
  }

  Redis& redis_;
  ModelRedis model_;
  std::array<Host, 2> hosts_;
  const Record untracked_;
  int leases_ = 0;
  int jobs_ = 0;
};

using ModelRedisProperty = WithRedis;

TEST_F(ModelRedisProperty, AgreesWithTheScripts) {
  EXPECT_TRUE(rc::check([&] {
    BothStores stores(redis);
    for (int64_t steps = any_number(0, 80); steps > 0; --steps) {
      stores.do_something();
      stores.compare();
    }
  }));
}

}  // namespace
}  // namespace jobdock::simulation
