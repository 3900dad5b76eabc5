#include "store/admission.hpp"

#include <utility>

#include "model/text.hpp"
#include "model/wire.hpp"

namespace jobdock::runner {

void Admission::add(const Entry& entry) {
  for (const Job& job : entry.jobs) body_bytes_ += bodies_.emplace_back(encode_body(job.record)).size();
  const bool is_plain = entry.jobs.size() == 1 && entry.marker.empty() && entry.dedupe == Millis(0) &&
                        entry.track == Millis(0) && entry.failure == nullptr;
  if (!is_plain) {
    end_streak();
    return write(entry, 1);
  }
  if (const Job& job = entry.jobs.front(); job.queue != streak_.queue || job.delay != streak_.delay) {
    end_streak();
    streak_ = {std::string(job.queue), job.delay};
  }
  ++streak_.count;
}

void Admission::end_streak() {
  if (streak_.count > 0) write({.jobs = {{streak_.queue, streak_.delay}}}, std::exchange(streak_.count, 0));
}

void Admission::write(const Entry& entry, size_t count) {
  WireWriter out(entries_);
  out.put<4>(count).put_text<1>(entry.marker).put_text<1>(entry.event).put_text<1>(entry.event_id);
  out.put<6>(entry.dedupe.count()).put<6>(entry.track.count()).put<1>(entry.revived);
  out.put_text<4>(entry.failure == nullptr ? "" : encode_body(*entry.failure));
  out.put<2>(entry.skipped.size()).put<2>(entry.jobs.size());
  for (const std::string_view listener : entry.skipped) out.put_text<1>(listener);
  for (const Job& job : entry.jobs) {
    out.put_text<1>(job.queue).put<6>(job.delay.count()).put_text<1>(job.record.listener);
  }
}

Admission::Result Admission::submit(Redis& redis, const Terms& terms) && {
  static const Script from_producer("admit", Script::Access::produce);
  static const Script from_backlog("admit", Script::Access::consume);
  end_streak();
  // The terms come last, so that the bodies need not move.
  Words arguments = std::move(bodies_);
  arguments.push_back(std::move(entries_));
  arguments.push_back(terms.revision);
  arguments.push_back(cat(terms.inbox != nullptr ? terms.inbox->entries.size() : 0));
  arguments.push_back(terms.inbox != nullptr ? terms.inbox->digest : "");
  const Bookmark bookmark = terms.bookmark != nullptr ? *terms.bookmark : Bookmark();
  arguments.insert(arguments.end(), {bookmark.name, bookmark.from, bookmark.to});
  const bool frees_memory = terms.inbox != nullptr || bookmark.frees_memory;
  const Reply reply = redis.run(frees_memory ? from_backlog : from_producer, std::move(arguments));
  if (reply.text == "stale") return {Result::Kind::routes_changed};
  if (reply.text == "moved") return {Result::Kind::source_changed};
  Result result;
  for (const Reply& index : reply[0].list) result.duplicates.push_back(index.integer);
  for (const Reply& index : reply[1].list) result.handed_before.push_back(index.integer);
  return result;
}

std::string read_bookmark(Redis& redis, const std::string& name) {
  return redis.command({"HGET", redis.key("bookmarks"), name}).text;
}

}  // namespace jobdock::runner
