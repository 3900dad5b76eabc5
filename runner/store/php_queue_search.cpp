#include "store/php_queue_search.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "model/text.hpp"
#include "store/php_queue.hpp"

namespace jobdock::runner {
namespace {

constexpr std::string_view delayed = ":delayed";

std::string without_braces(const std::string& queue) {
  return queue.starts_with('{') && queue.ends_with('}') ? queue.substr(1, queue.size() - 2) : queue;
}

// What decides the slot in which a Cluster would have the queue: there, Laravel's name is always in braces.
std::string tag_of(const Import::Source& source) {
  const std::string key = PhpQueue::keys_of(source).front();
  return hash_tag(key) == key ? source.queue : hash_tag(key);
}

// Laravel's default prefix had underscores, and has dashes in an application that was created with 12.1 or
// later.
std::set<std::string> likely_keys(const Import::Source& source) {
  std::string dashed = source.prefix;
  std::string underscored = source.prefix;
  std::ranges::replace(dashed, '_', '-');
  std::ranges::replace(underscored, '-', '_');
  const std::string name = without_braces(source.queue);
  std::set<std::string> keys{cat("{queues:", name, "}")};
  for (const std::string& prefix :
       Words{source.prefix, dashed, underscored, "", "laravel_database_", "laravel-database-"}) {
    keys.insert({cat(prefix, "queues:", name), cat(prefix, "queues:{", name, "}")});
  }
  return keys;
}

// The source that reads `key`, if that is a queue of the same name as `meant`.
std::optional<Import::Source> source_of(std::string_view key, const Import::Source& meant) {
  const std::string name = without_braces(meant.queue);
  const auto prefix_before = [&](const std::string& end) {
    return key.ends_with(end) ? std::optional<std::string>(key.substr(0, key.size() - end.size()))
                              : std::nullopt;
  };
  if (const auto prefix = prefix_before(cat("{queues:", name, "}"))) return {{false, *prefix, name}};
  for (const std::string& queue : {name, cat("{", name, "}")}) {
    // think-queue has no prefix.
    if (const auto prefix = prefix_before("queues:" + queue))
      return {{meant.laravel || !prefix->empty(), *prefix, queue}};
  }
  return std::nullopt;
}

}  // namespace

// A Redis reads a key of its namespace when it connects. This one's is in the tag's slot, and among the keys
// *queues:*, to which an ACL may hold the import.
PhpQueueSearch::PhpQueueSearch(const ServerAddress& server, Import::Source source)
    : source_(std::move(source)),
      database_(parse_integer(server.database).value_or(0)),
      redis_(server, tag_of(source_) + "}queues:{") {}

std::vector<PhpQueueSearch::Match> PhpQueueSearch::step(const std::stop_token& stop) {
  static const Script script("find_php_queues", Script::Access::read);
  Words words{"EVAL", script.source, "1", redis_.key("format"), cursor_, cat(database_)};
  for (const std::string& key : likely_keys(source_)) words.push_back(key);
  const Reply reply = redis_.command(std::move(words), stop);
  cursor_ = reply[0].text;

  std::vector<Match> matches;
  for (const Reply& found : reply[1].list) {
    std::string key = found[0].text;
    if (key.ends_with(delayed)) key.resize(key.size() - delayed.size());
    const int64_t database = found[1].integer;
    if (const auto source = source_of(key, source_))
      matches.push_back({key, database, database != database_, *source});
  }
  return matches;
}

}  // namespace jobdock::runner
