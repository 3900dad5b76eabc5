#include "pool/dispatch/pending_acks.hpp"

#include <algorithm>
#include <span>

namespace jobdock::runner {

void PendingAcks::add(HeldJobs& from, Ack ack) {
  HeldJob& job = from.front();
  ack.token = job.token;
  ack.record = &job.record;  // the list's node stays where it is
  ack.key = std::move(job.scoped_key);
  if (ack.kind == Ack::Kind::done) ack.keep_key = job.key_ttl;
  transfer(from, from.begin(), entries_.emplace_back(Entry{std::move(ack)}).job);
}

void PendingAcks::park(HeldJobs& from) {
  add(from, {.kind = Ack::Kind::parked, .payload = std::string(from.front().record.job)});
}

void PendingAcks::give_back(HeldJobs jobs) {
  while (!jobs.empty()) add(jobs, {.kind = Ack::Kind::back});
}

void PendingAcks::list_tokens(std::vector<Token>& tokens) const {
  for (const Entry& entry : entries_) {
    if (entry.ack.kind != Ack::Kind::running) tokens.push_back(entry.ack.token);
  }
}

PendingAcks::Page PendingAcks::next_page() {
  // Each job that goes back is put in front of the others, so the last claimed must go first.
  const auto stays = [](const Entry& entry) { return entry.ack.kind != Ack::Kind::back; };
  if (!std::ranges::all_of(entries_, stays)) {
    const auto going_back = std::stable_partition(entries_.begin(), entries_.end(), stays);
    std::sort(going_back, entries_.end(),
              [](const Entry& left, const Entry& right) { return left.ack.token > right.ack.token; });
  }

  Page page;
  while (page.count < entries_.size() && !page.acks.full()) page.acks.add(entries_[page.count++].ack);
  page.is_last = page.count == entries_.size();
  return page;
}

void PendingAcks::confirm(const Page& page) {
  Log::Lines lines(context_.log);
  for (const auto& [ack, job] : std::span(entries_).first(page.count)) {
    if (ack.message.empty() || !context_.log.shows(ack.severity)) continue;

    const std::string delay = ack.kind == Ack::Kind::later ? format_duration(ack.delay) : "";
    const std::string_view error = ack.kind == Ack::Kind::done ? std::string_view() : ack.detail;
    const bool reports = ack.kind == Ack::Kind::done && job.front().record.shadow;
    const std::string_view result = reports ? ack.detail : std::string_view();
    log_job(lines, ack.severity, ack.message, context_.queue, job.front().record,
            {{"delay", delay}, {"error", error}, {"result", result}});
  }
  entries_.erase(entries_.begin(), entries_.begin() + static_cast<ptrdiff_t>(page.count));
}

void PendingAcks::refuse_all() {
  Log::Lines lines(context_.log);
  for (const auto& [ack, job] : entries_) {
    if (!ack.ran) continue;
    log_job(lines, Severity::warn, "outcome refused, as the lease was lost", context_.queue,
            job.front().record);
  }
  entries_.clear();
}

}  // namespace jobdock::runner
