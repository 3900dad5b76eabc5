#include "intake/sources/php_import.hpp"

#include <list>
#include <set>

#include "intake/php/entry.hpp"
#include "intake/sources/import_hints.hpp"
#include "model/text.hpp"
#include "store/status.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {
namespace {

// One entry of a batch, read by the import.
struct Candidate {
  Candidate(std::string_view written, const Import& import) : text(written) {
    try {
      entry.emplace(text, import);
      // Most entries may be meant for PHP, and explaining each would cost more than passing it on.
      if (entry->is_mapped() || import.pass_to.empty()) message = entry->message();
    } catch (const BadInput& cause) {
      problem = cause.what();
    }
  }

  std::string_view text;
  std::optional<PhpEntry> entry;   // unless no PHP worker could read it either
  std::optional<Message> message;  // if it is mapped, and there is no problem
  std::string problem;
};

// A list, as a message points into its entry.
using Candidates = std::list<Candidate>;

// PHP may ask for an event's status by the id that its push returned. But think-queue has only 2^32 ids, so
// an event gets that id only if no other has a status under it.
void assign_free_ids(Candidates& candidates, Redis& redis) {
  const auto wanted_by = [](const Candidate& candidate) -> std::optional<EventKey> {
    const std::optional<Message>& message = candidate.message;
    if (!message || message->event.empty() || !message->id.empty() || message->trace_id.empty()) return {};
    return EventKey(message->event, message->trace_id);
  };
  std::set<EventKey> wanted;
  for (const Candidate& candidate : candidates) {
    if (const auto key = wanted_by(candidate)) wanted.insert(*key);
  }
  std::set<EventKey> free = without_tracked(redis, std::move(wanted));
  for (Candidate& candidate : candidates) {
    const auto key = wanted_by(candidate);
    if (key && free.erase(*key) > 0) candidate.message->id = key->second;
  }
}

void refuse(Routing& routing, const Candidate& candidate, const std::string& import,
            std::string_view problem) {
  Failure failure = unreadable(candidate.text, cat("import ", quote(import), ": ", problem));
  failure.listener = import;
  if (candidate.entry) {
    failure.job = clip(candidate.entry->name(), max_name_bytes);
    failure.trace_id = candidate.entry->id();
  }
  routing.refuse(std::move(failure));
}

struct SortedBatch {
  PhpBatchPlan plan;
  ByName<int64_t> needs_php;  // how many mapped entries are passed on, by the reason
};

SortedBatch add_batch(Routing& routing, const PhpBatch& batch, const ImportContext& context, Redis& redis) {
  const auto published = routing.routes().imports.find(context.name);
  const Import& import = published == routing.routes().imports.end() ? context.import : published->second;
  Candidates candidates;
  for (const std::string& text : batch.entries) candidates.emplace_back(text, import);
  assign_free_ids(candidates, redis);

  SortedBatch sorted{.plan = {batch.id, import.pass_to}};
  size_t index = 0;
  for (const Candidate& candidate : candidates) {
    if (candidate.message) {
      try {
        routing.add(*candidate.message);
      } catch (const BadInput& problem) {
        refuse(routing, candidate, context.name, problem.what());
      }
    } else if (candidate.entry && !import.pass_to.empty()) {
      sorted.plan.passed.push_back(index);
      if (candidate.entry->is_mapped()) ++sorted.needs_php[candidate.problem];
    } else {
      refuse(routing, candidate, context.name, candidate.problem);
    }
    ++index;
  }
  return sorted;
}

class PhpSource : public Source {
 public:
  PhpSource(std::string name, Import::Origin from, PhpQueue queue, bool same_server,
            std::shared_ptr<ImportHints> hints)
      : name_(std::move(name)),
        from_(std::move(from)),
        queue_(std::move(queue)),
        same_server_(same_server),
        hints_(std::move(hints)) {}

  std::string duty() const override { return "the import " + quote(name_); }

  // The published routes decide, so that all hosts change over together, and only once the events and queues
  // that the import names are there.
  void step(Producer& producer, const std::stop_token& stop) override {
    const std::shared_ptr<const Revision> revision = producer.routes();
    const auto import = revision->routes.imports.find(name_);
    if (import == revision->routes.imports.end() || import->second.source != from_) {
      sleep_for(stop, Millis(250));
    } else if (import_batch(queue_, {name_, import->second, same_server_, *producer.log()}, producer)) {
      hints_->note_entries();
    } else {
      queue_.wait(stop);
    }
  }

 private:
  const std::string name_;
  const Import::Origin from_;
  const PhpQueue queue_;
  const bool same_server_;
  const std::shared_ptr<ImportHints> hints_;
};

}  // namespace

std::vector<std::unique_ptr<Source>> php_sources(const std::string& name, const Import::Origin& from,
                                                 const ServerAddress& server, Redis& redis,
                                                 const Setup& setup, const Log& log) {
  // Whatever the database number and the login.
  const bool same_server =
      server.describe() == setup.redis.describe() && server.sentinel == setup.redis.sentinel;
  const auto hints = std::make_shared<ImportHints>(name, from, server, redis, log);
  std::vector<std::unique_ptr<Source>> sources;
  for (const PhpQueue& queue : PhpQueue::all_of(server, from, setup.name_space)) {
    log.info("importing", {{"import", name}, {"key", queue.key()}, {"redis", server.describe()}});
    sources.push_back(std::make_unique<PhpSource>(name, from, queue, same_server, hints));
  }
  return sources;
}

// The bookmark is read before the batch. If it is unchanged when the jobs are queued, nobody has queued that
// batch in between; and if somebody had before, it would name the batch, since no other can start until this
// one is released. So a batch is queued once, however long a host stalls.
bool import_batch(const PhpQueue& queue, const ImportContext& context, Producer& producer) {
  Submission::Bookmark bookmark{.frees_memory = context.same_server};
  PhpBatch batch{.bookmark = cat(context.name, ":", queue.place())};
  // It goes round again for a batch that was taken while the import had another name.
  while (bookmark.name != batch.bookmark) {
    bookmark.name = batch.bookmark;
    bookmark.from = read_bookmark(producer.redis(), bookmark.name);
    batch = queue.take(bookmark.name);
    if (batch.entries.empty()) return false;
  }

  PhpBatchPlan plan = PhpBatchPlan::decode(bookmark.from);
  if (plan.batch != batch.id) {
    SortedBatch sorted;
    const auto fill = [&](Routing& routing) {
      sorted = add_batch(routing, batch, context, producer.redis());
      bookmark.to = sorted.plan.encode();
    };
    if (!producer.enqueue(fill, nullptr, &bookmark)) return true;
    plan = std::move(sorted.plan);
    for (const auto& [reason, count] : sorted.needs_php) {
      context.log.info("mapped entries passed to PHP",
                       {{"import", context.name}, {"entries", count}, {"reason", reason}});
    }
  }
  // A `pass_to` that Redis refuses would hold the batch for ever, if a reload could not correct it.
  if (!context.import.pass_to.empty()) plan.pass_to = context.import.pass_to;
  queue.release(plan);
  return true;
}

}  // namespace jobdock::runner
