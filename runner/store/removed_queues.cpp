#include "store/removed_queues.hpp"

#include "model/wire.hpp"

namespace jobdock::runner {
namespace {

std::string encode(const QueueConfig& config) {
  std::string bytes;
  WireWriter out(bytes);
  out.put<2>(config.workers).put<2>(config.most_workers).put<8>(config.start_interval.count());
  out.put<1>(config.isolate).put<8>(config.max_memory);
  return bytes;
}

QueueConfig decode(std::string_view bytes) {
  WireReader in(bytes);
  return {in.get<2, int>(), in.get<2, int>(), in.get<8, Nanos>(), in.get<1, bool>(), in.get<8, int64_t>()};
}

}  // namespace

ByName<QueueConfig> removed_queues_with_jobs(Redis& redis, const ByName<QueueConfig>& known) {
  static const Script script("removed_queues", Script::Access::consume);
  Words arguments;
  for (const auto& [name, config] : known) arguments.insert(arguments.end(), {name, encode(config)});
  const Reply reply = redis.run(script, std::move(arguments));
  ByName<QueueConfig> queues;
  for (size_t at = 0; at + 1 < reply.list.size(); at += 2)
    queues[reply[at].text] = decode(reply[at + 1].text);
  return queues;
}

}  // namespace jobdock::runner
