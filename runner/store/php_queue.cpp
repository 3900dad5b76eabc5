#include "store/php_queue.hpp"

#include "model/ids.hpp"
#include "model/text.hpp"
#include "model/wire.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {
namespace {

constexpr int batch_entries = 250;

std::string spell_key(const Import::Source& source, bool braces, std::string_view queue) {
  return braces ? cat(source.prefix, "{queues:", queue, "}") : cat(source.prefix, "queues:", queue);
}

// think-queue has put braces around its keys since 3.0.5.
std::vector<bool> brace_styles(const Import::Source& source) {
  return source.laravel ? std::vector{false} : std::vector{true, false};
}

}  // namespace

std::string hash_tag(const std::string& key) {
  const size_t open = key.find('{');
  const size_t close = key.find('}', open);
  return close == std::string::npos || close == open + 1 ? key : key.substr(open + 1, close - open - 1);
}

std::string PhpHandover::encode() const {
  std::string text;
  WireWriter out(text);
  out.put_text<1>(batch).put_text<1>(pass_to);
  for (const size_t index : passed) out.put<2>(index);
  return text;
}

PhpHandover PhpHandover::decode(std::string_view text) {
  if (text.empty()) return {};
  WireReader in(text);
  PhpHandover handover{std::string(in.get_text<1>()), std::string(in.get_text<1>())};
  while (!in.at_end()) handover.passed.push_back(in.get<2>());
  return handover;
}

std::vector<PhpQueue> PhpQueue::all_of(const ServerAddress& server, const Import::Source& source,
                                       std::string_view name_space) {
  std::vector<PhpQueue> queues;
  for (const bool braces : brace_styles(source))
    queues.push_back(PhpQueue(server, source, braces, name_space));
  return queues;
}

std::vector<std::string> PhpQueue::keys_of(const Import::Source& source) {
  std::vector<std::string> keys;
  for (const bool braces : brace_styles(source)) keys.push_back(spell_key(source, braces, source.queue));
  return keys;
}

// The list aside starts with the queue's key, so that both are in one slot of a Cluster. A Redis follows
// the slot of its namespace, so this one is given the queue's tag for a name.
PhpQueue::PhpQueue(const ServerAddress& server, Import::Source source, bool braces,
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

void PhpQueue::release(const PhpHandover& handover) const {
  static const Script script("release_php_entries", Script::Access::consume);
  Words keys{aside_};
  if (!handover.passed.empty()) {
    keys.push_back(key_of(handover.pass_to));
    if (source_.laravel) keys.push_back(key_of(handover.pass_to) + ":notify");
  }
  Words arguments{handover.batch};
  for (const size_t index : handover.passed) arguments.push_back(cat(index));
  run(script, keys, arguments);
}

void PhpQueue::wait(const std::stop_token& stop) const {
  // Moving a list's head onto its head changes nothing, but blocks until there is one.
  try {
    redis_->command({"BLMOVE", key(), key(), "LEFT", "LEFT", "0.25"}, stop);
  } catch (const RedisFull&) {
    rest(stop, Millis(50));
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

}  // namespace jobdock::runner
