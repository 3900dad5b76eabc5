#include "store/php_queue.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "model/ids.hpp"
#include "model/text.hpp"
#include "model/wire.hpp"
#include "store/scripts.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {
namespace {

constexpr int batch_entries = 250;

std::string spell_key(const Import::Origin& source, bool braces, std::string_view queue) {
  return braces ? cat(source.prefix, "{queues:", queue, "}") : cat(source.prefix, "queues:", queue);
}

// think-queue has put braces around its keys since 3.0.5.
std::vector<bool> brace_styles(const Import::Origin& source) {
  return source.laravel ? std::vector{false} : std::vector{true, false};
}

constexpr std::string_view delayed = ":delayed";

std::string without_braces(const std::string& queue) {
  return queue.starts_with('{') && queue.ends_with('}') ? queue.substr(1, queue.size() - 2) : queue;
}

// What decides the slot in which a Cluster would have the queue: there, Laravel's name is always in braces.
std::string tag_of(const Import::Origin& source) {
  const std::string key = PhpQueue::keys_of(source).front();
  return hash_tag(key) == key ? source.queue : hash_tag(key);
}

// Laravel's default prefix had underscores, and has dashes in an application that was created with 12.1 or
// later.
std::set<std::string> likely_keys(const Import::Origin& source) {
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
std::optional<Import::Origin> source_of(std::string_view key, const Import::Origin& meant) {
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

std::string hash_tag(const std::string& key) {
  const size_t open = key.find('{');
  const size_t close = key.find('}', open);
  return close == std::string::npos || close == open + 1 ? key : key.substr(open + 1, close - open - 1);
}

std::string PhpBatchPlan::encode() const {
  std::string text;
  WireWriter out(text);
  out.put_text<1>(batch).put_text<1>(pass_to);
  for (const size_t index : passed) out.put<2>(index);
  return text;
}

PhpBatchPlan PhpBatchPlan::decode(std::string_view text) {
  if (text.empty()) return {};
  WireReader in(text);
  PhpBatchPlan plan{std::string(in.get_text<1>()), std::string(in.get_text<1>())};
  while (!in.at_end()) plan.passed.push_back(in.get<2>());
  return plan;
}

std::vector<PhpQueue> PhpQueue::all_of(const ServerAddress& server, const Import::Origin& source,
                                       std::string_view name_space) {
  std::vector<PhpQueue> queues;
  for (const bool braces : brace_styles(source))
    queues.push_back(PhpQueue(server, source, braces, name_space));
  return queues;
}

std::vector<std::string> PhpQueue::keys_of(const Import::Origin& source) {
  std::vector<std::string> keys;
  for (const bool braces : brace_styles(source)) keys.push_back(spell_key(source, braces, source.queue));
  return keys;
}

// The list aside starts with the queue's key, so that both are in one slot of a Cluster. A Redis follows
// the slot of its namespace, so this one is given the queue's tag for a name.
PhpQueue::PhpQueue(const ServerAddress& server, Import::Origin source, bool braces,
                   std::string_view name_space)
    : source_(std::move(source)),
      braces_(braces),
      aside_(cat(key(), ":taken:", name_space)),
      server_(cat(server.describe(), "/", server.database)),
      redis_(std::make_shared<Redis>(server, hash_tag(key()))) {}

PhpBatch PhpQueue::take(const std::string& bookmark) const {
  static const Script script("take_php_entries", Script::Access::consume);
  const std::string ready = key();
  Reply reply = run(script, {ready, ready + ":delayed", ready + ":reserved", ready + ":notify", aside_},
                    {IdSource().id(), bookmark, cat(batch_entries)});
  if (reply.list.empty()) return {};
  PhpBatch batch{reply[0].text, reply[1].text};
  for (size_t at = 2; at < reply.list.size(); ++at) batch.entries.push_back(std::move(reply[at].text));
  return batch;
}

void PhpQueue::release(const PhpBatchPlan& plan) const {
  static const Script script("release_php_entries", Script::Access::consume);
  Words keys{aside_};
  if (!plan.passed.empty()) {
    keys.push_back(key_of(plan.pass_to));
    if (source_.laravel) keys.push_back(key_of(plan.pass_to) + ":notify");
  }
  Words arguments{plan.batch};
  for (const size_t index : plan.passed) arguments.push_back(cat(index));
  run(script, keys, arguments);
}

void PhpQueue::wait(const std::stop_token& stop) const {
  // Moving a list's head onto its head changes nothing, but blocks until there is one.
  try {
    redis_->command({"BLMOVE", key(), key(), "LEFT", "LEFT", "0.25"}, stop);
  } catch (const RedisFull&) {
    sleep_for(stop, Millis(50));
  }
}

std::string PhpQueue::key_of(std::string_view queue) const {
  return spell_key(source_, braces_, queue);
}

// Unlike Redis::run, it declares each key, so that a Cluster refuses keys of two slots before any write.
Reply PhpQueue::run(const Script& script, const Words& keys, const Words& arguments) const {
  Words words{"EVAL", script.source, cat(keys.size())};
  words.insert(words.end(), keys.begin(), keys.end());
  words.insert(words.end(), arguments.begin(), arguments.end());
  return redis_->command(std::move(words));
}

// A Redis reads a key of its namespace when it connects. This one's is in the tag's slot, and among the keys
// *queues:*, to which an ACL may hold the import.
PhpQueueSearch::PhpQueueSearch(const ServerAddress& server, Import::Origin source)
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
