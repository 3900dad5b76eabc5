#include "monitor/alert_sender.hpp"

#include <algorithm>
#include <utility>

#include "system/loop.hpp"

namespace jobdock::runner {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_waiting = 2000;  // on each channel
constexpr size_t max_gone = 5000;
constexpr Millis first_pause = 1s;
constexpr Millis longest_pause = 1min;
constexpr Millis give_up_after = 1h;

// Nothing if it is off.
std::optional<AlertChannel> find_channel(const Bindings& bindings, const std::string& name) {
  const auto found = bindings.alerts.channels.find(name);
  if (found == bindings.alerts.channels.end() || found->second.url.empty()) return std::nullopt;
  return found->second;
}

void log_notice(const Log& log, Severity severity, std::string_view message, const Notice& notice,
                std::string_view error = {}, std::string_view next_try_in = {}) {
  log.write(severity, message,
            {{"channel", notice.channel},
             {"rule", notice.incident.rule},
             {"incident", notice.incident.id},
             {"state", notice.state},
             {"error", error},
             {"next_try_in", next_try_in}});
}

}  // namespace

// One lock covers them all, so that a channel's first message has all that fit.
void AlertSender::post(const std::vector<Notice>& notices) {
  const std::shared_ptr<const Bindings> bindings = bindings_();
  const std::scoped_lock lock(mutex_);
  for (const Notice& notice : notices) {
    if (!find_channel(*bindings, notice.channel) || std::ranges::count(gone_, notice.id) != 0) continue;
    add(queues_[notice.channel], notice);
  }
  changed_.notify_all();
}

void AlertSender::add(ChannelQueue& queue, const Notice& notice) {
  const auto says_as_much = [&](const Pending& pending) {
    return pending.notice.id == notice.id ||
           (notice.state == "reminder" && pending.notice.incident.id == notice.incident.id);
  };
  if (std::ranges::any_of(queue.waiting, says_as_much)) return;
  if (queue.waiting.size() == max_waiting) {
    log_notice(log_, Severity::error, "alert dropped", notice, "too many wait for this channel");
    remove(queue, {notice}, queue.totals.dropped);
    return;
  }
  queue.waiting.push_back({notice, Clock::now()});
  if (queue.thread.joinable()) return;
  queue.thread = std::jthread(
      [this, name = notice.channel, &queue](const std::stop_token& stop) { serve(name, queue, stop); });
}

void AlertSender::withdraw(const std::function<bool(const Notice&)>& is_meant) {
  const std::scoped_lock lock(mutex_);
  for (auto& [channel, queue] : queues_) {
    std::erase_if(queue.waiting, [&](const Pending& pending) { return is_meant(pending.notice); });
  }
}

void AlertSender::take_over() {
  const std::scoped_lock lock(mutex_);
  taken_over_ = Clock::now();
}

void AlertSender::serve(const std::string& name, ChannelQueue& queue, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [&] { return !queue.waiting.empty(); })) return;
    lock.unlock();
    sleep_for(stop, take_turn(name, queue, stop));
  }
}

// Returns how long the channel must be left alone. The channel is looked up for each try, so a reload can
// mend its URL.
Millis AlertSender::take_turn(const std::string& name, ChannelQueue& queue, const std::stop_token& stop) {
  const std::optional<AlertChannel> channel = find_channel(*bindings_(), name);
  std::unique_lock lock(mutex_);
  drop_expired(queue, !channel);
  if (!channel || queue.waiting.empty()) return Millis(0);

  const Instant now = Clock::now();
  Instant& last_try = last_tries_[channel->url];
  const Instant next_try = std::max(last_try, taken_over_) + spacing_of(*channel);
  if (now < next_try) return std::chrono::ceil<Millis>(next_try - now);
  last_try = now;
  std::vector<Notice> notices;
  for (size_t at = 0; at < std::min(queue.waiting.size(), queue.most_merged); ++at)
    notices.push_back(queue.waiting[at].notice);
  lock.unlock();
  return try_to_deliver(queue, std::move(notices), *channel, stop);
}

void AlertSender::drop_expired(ChannelQueue& queue, bool channel_is_gone) {
  const Instant too_old = Clock::now() - give_up_after;
  std::vector<Notice> expired;
  for (const Pending& pending : queue.waiting) {
    if (!channel_is_gone && pending.posted > too_old) continue;
    log_notice(log_, Severity::error, "alert dropped", pending.notice,
               channel_is_gone ? "its channel is gone"
                               : "its channel has failed for " + format_duration(give_up_after));
    expired.push_back(pending.notice);
  }
  if (!expired.empty()) remove(queue, expired, queue.totals.dropped);
}

Millis AlertSender::try_to_deliver(ChannelQueue& queue, std::vector<Notice> notices,
                                   const AlertChannel& channel, const std::stop_token& stop) try {
  const AlertMessage message = compose(notices, channel, origin_);
  notices.resize(message.notices);
  deliver(message, channel, stop);

  const std::scoped_lock lock(mutex_);
  last_tries_[channel.url] = Clock::now();
  remove(queue, notices, queue.totals.delivered);
  queue.pause = Millis(0);
  queue.most_merged = max_merged;
  for (const Notice& notice : notices) log_notice(log_, Severity::info, "alert sent", notice);
  return Millis(0);
} catch (const std::exception& error) {
  if (stop.stop_requested()) return Millis(0);
  const auto* refusal = dynamic_cast<const Undelivered*>(&error);
  const std::scoped_lock lock(mutex_);
  last_tries_[channel.url] = Clock::now();
  const Millis pause =
      std::max(back_off(queue, notices), refusal != nullptr ? refusal->retry_after : Millis(0));
  log_notice(log_, Severity::warn, "alert not sent yet", notices.front(), error.what(),
             format_duration(pause));
  return pause;
}

// The channel may refuse the text of one notice alone. So other incidents go first, and fewer at a time,
// until that one has a message to itself. Each incident's notices keep their order.
Millis AlertSender::back_off(ChannelQueue& queue, const std::vector<Notice>& tried) {
  std::stable_partition(queue.waiting.begin(), queue.waiting.end(), [&](const Pending& pending) {
    return std::ranges::none_of(
        tried, [&](const Notice& notice) { return notice.incident.id == pending.notice.incident.id; });
  });
  queue.most_merged = (tried.size() + 1) / 2;
  queue.pause = std::clamp(queue.pause * 2, first_pause, longest_pause);
  ++queue.totals.failed;
  changed_.notify_all();
  return queue.pause;
}

void AlertSender::remove(ChannelQueue& queue, const std::vector<Notice>& notices, int64_t& total) {
  for (const Notice& notice : notices) {
    std::erase_if(queue.waiting, [&](const Pending& pending) { return pending.notice.id == notice.id; });
    gone_.push_back(notice.id);
    if (gone_.size() > max_gone) gone_.pop_front();
  }
  total += std::ssize(notices);
  progressed_ = true;
  changed_.notify_all();
}

std::vector<Notice> AlertSender::unsent() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Notice> notices;
  for (const auto& [channel, queue] : queues_) {
    for (const Pending& pending : queue.waiting) notices.push_back(pending.notice);
  }
  return notices;
}

ByName<AlertSender::Totals> AlertSender::totals() const {
  const std::scoped_lock lock(mutex_);
  ByName<Totals> totals;
  for (const auto& [channel, queue] : queues_) totals[channel] = queue.totals;
  return totals;
}

bool AlertSender::wait_for_progress(Instant deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, stop, deadline, [this] { return progressed_; });
  return Clock::now() < deadline && std::exchange(progressed_, false);
}

void AlertSender::close(Instant deadline) {
  std::vector<std::jthread> threads;  // outlives the lock, which they need to end
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, deadline, [this] {
    return std::ranges::all_of(queues_, [](const auto& entry) {
      return entry.second.waiting.empty() || entry.second.pause > Millis(0);
    });
  });
  for (auto& [channel, queue] : queues_) threads.push_back(std::move(queue.thread));
}

}  // namespace jobdock::runner
