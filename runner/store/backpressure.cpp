#include "store/backpressure.hpp"

#include <utility>

#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

Backpressure read_result(const Reply& reply) {
  const auto names = [&](size_t index) {
    Names queues;
    for (const Reply& queue : reply[index].list) queues.insert(queue.text);
    return queues;
  };
  return {names(0), names(1), names(2), names(3)};
}

}  // namespace

Backpressure apply_backpressure(Redis& redis, const Routes& routes) {
  static const Script script("backpressure", Script::Access::consume);
  Words arguments{"1"};
  for (const auto& [name, event] : routes.events) {
    for (const Listener& listener : event.listeners)
      arguments.insert(arguments.end(), {name, listener.queue});
  }
  return read_result(redis.run(script, std::move(arguments)));
}

Backpressure lift_backpressure(Redis& redis) {
  static const Script script("backpressure", Script::Access::produce);
  return read_result(redis.run(script, {"0"}));
}

}  // namespace jobdock::runner
