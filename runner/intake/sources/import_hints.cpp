#include "intake/sources/import_hints.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "store/php_queue.hpp"

namespace jobdock::runner {
namespace {

constexpr Millis shortest_pause{250};
constexpr Millis longest_search_pause = std::chrono::minutes(1);
// Many applications may share the server, each with a queue of this name.
constexpr size_t max_warnings = 10;

bool is_imported(const PhpQueueSearch::Match& match, std::string_view own, const Routes& routes) {
  return std::ranges::any_of(routes.imports, [&](const auto& import) {
    if (import.first == own && match.elsewhere) return false;
    return std::ranges::count(PhpQueue::keys_of(import.second.source), match.key) > 0;
  });
}

}  // namespace

ImportHints::ImportHints(std::string name, const Import::Origin& source, const ServerAddress& server,
                         Redis& redis, const Log& log)
    : name_(std::move(name)),
      key_(PhpQueue::keys_of(source).front()),
      producer_(redis),
      log_(log),
      search_(server, source),
      pause_(shortest_pause),
      loop_(log, cat("looking for the queue of the import ", quote(name_)),
            [this](const std::stop_token& stop) { step(stop); }) {}

// It hurries through one scan, and then slows down. It never ends, since an update of the application can
// move a queue that was read for years.
void ImportHints::step(const std::stop_token& stop) {
  sleep_for(stop, pause_);
  if (stop.stop_requested()) return;
  if (had_entries_.exchange(false) || told_.size() == max_warnings) {
    pause_ = longest_search_pause;
    return;
  }
  try {
    look(stop);
    if (pause_ == shortest_pause && !search_.has_scanned_all()) return;
  } catch (const Outage&) {
    // The import itself reports a server that is down.
  }
  pause_ = std::min(pause_ * 3 / 2, longest_search_pause);
}

void ImportHints::look(const std::stop_token& stop) {
  const std::shared_ptr<const Revision> revision = producer_.routes();
  const auto own = revision->routes.imports.find(name_);
  if (own == revision->routes.imports.end() || PhpQueue::keys_of(own->second.source).front() != key_) return;
  for (const PhpQueueSearch::Match& match : search_.step(stop)) {
    if (is_imported(match, name_, revision->routes) || told_.size() == max_warnings) continue;
    if (told_.emplace(match.key, match.database).second) warn(match);
  }
}

void ImportHints::warn(const PhpQueueSearch::Match& match) const {
  const Import::Origin& source = match.source;
  const std::string fix =
      cat(R"(if that queue is meant, write "from": )", quote(source.laravel ? "laravel" : "think-queue"),
          R"(, "prefix": )", quote(source.prefix), R"(, "queue": )", quote(source.queue),
          match.elsewhere ? cat(R"(, and a "redis" that ends in /)", match.database) : "");
  log_.warn("import finds nothing, but a similar key has entries",
            {{"import", name_}, {"key", key_}, {"similar", match.key}, {"fix", fix}});
}

}  // namespace jobdock::runner
