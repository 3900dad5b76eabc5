// Keys and limits, debouncing and cancelling.
#include "config/read_sections.hpp"
#include "model/message.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

constexpr int max_concurrency = 1'000'000;
constexpr size_t max_cancel_events = 16;

QueueRules::Order read_order(const Node& node) {
  if (!node || node.is(false)) return QueueRules::Order::none;
  if (node.is(true)) return QueueRules::Order::ordered;
  if (node.source() != R"("strict")") node.report(R"(must be true, false or "strict")");
  return QueueRules::Order::strict;
}

void read_per_key(const Node& node, QueueRules& rules) {
  if (!node.has_only({"concurrency", "rate"})) return;
  if (!node["concurrency"] && !node["rate"]) node.report(R"(needs "concurrency", "rate" or both)");
  rules.concurrency_per_key = node["concurrency"].integer(0, 1, max_concurrency);
  rules.start_interval_per_key = node["rate"].parsed(parse_rate).value_or(Nanos(0));
  if (rules.order != QueueRules::Order::none && rules.concurrency_per_key > 1)
    node["concurrency"].report(
        R"(cannot be over 1, as an "ordered" key runs one job at a time; remove one of the two)");
}

QueueRules::Breaker read_breaker(const Node& node) {
  if (!node.has_only({"failures", "pause"})) return {};
  if (!node["failures"])
    node["failures"].report("is missing; add how many attempts in a row open the breaker");
  if (!node["pause"])
    node["pause"].report(R"(is missing; add for how long the queue then waits, such as "30s")");
  return {node["failures"].integer(1, 1, 1'000'000), node["pause"].duration(Millis(1), Millis(1))};
}

}  // namespace

std::optional<KeyTemplate> read_key(const Node& node) {
  if (!node) node.report(R"(is missing; add one such as "{order_id}")");
  return node.parsed([](const std::string& text) {
    check_name(text, "it");
    return KeyTemplate(text);
  });
}

QueueRules read_queue_rules(const Node& node) {
  QueueRules rules{.key = node["key"] ? read_key(node["key"]) : std::nullopt,
                   .order = read_order(node["ordered"])};
  read_per_key(node["per_key"], rules);
  if (!node["key"] && rules.order != QueueRules::Order::none) {
    node["ordered"].report(R"(needs a "key", such as "{order_id}", whose jobs are to keep their order)");
  }
  if (!node["key"] && node["per_key"]) node["per_key"].report(R"(needs a "key", such as "{merchant_id}")");
  rules.concurrency = node["concurrency"].integer(0, 1, max_concurrency);
  rules.breaker = read_breaker(node["breaker"]);
  return rules;
}

std::optional<Debounce> read_debounce(const Node& node, const QueueRules* queue) {
  if (!node.has_only({"key", "wait", "max_wait"})) return std::nullopt;
  if (queue != nullptr && queue->order != QueueRules::Order::none) {
    node.report(
        "cannot be used on an ordered queue, as later jobs of its key would overtake it; use another queue");
  }
  if (!node["wait"])
    node["wait"].report(R"(is missing; add for how long the key must be quiet, such as "1m")");
  const std::optional<KeyTemplate> key = read_key(node["key"]);
  const Millis wait = node["wait"].duration(Millis(1), Millis(1));
  const Millis max_wait = node["max_wait"].duration(Millis(0), wait);
  return key ? std::optional(Debounce{*key, wait, max_wait}) : std::nullopt;
}

std::vector<CancelOn> read_cancel_on(const Node& node) {
  std::vector<CancelOn> cancels;
  for (const Node& entry : node.one_or_more()) {
    if (!entry.has_only({"event", "key"})) continue;
    std::string event = entry["event"].name();
    if (const std::optional<KeyTemplate> key = read_key(entry["key"]))
      cancels.push_back({std::move(event), *key});
  }
  if (cancels.size() > max_cancel_events)
    node.report(cat("may have ", max_cancel_events, " entries at most"));
  return cancels;
}

}  // namespace jobdock::runner
