#include "config/cron.hpp"
#include "config/read_sections.hpp"
#include "model/message.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

// The id of a tick's event is the name, an @ and the time.
constexpr size_t max_schedule_name_bytes = max_name_bytes - 25;

// The text of a node, if a Value can be made of it.
template <class Value>
std::optional<std::string> text_of(const Node& node) {
  return node.parsed([](const std::string& text) {
    static_cast<void>(Value(text));
    return text;
  });
}

}  // namespace

Schedule read_schedule(const std::string& name, const Node& node, std::string event) {
  if (name.size() > max_schedule_name_bytes) {
    node.report(cat("a schedule's name may have ", max_schedule_name_bytes, " bytes; shorten it"));
  }
  if (!node["cron"]) node["cron"].report(R"(is missing; add one such as "30 2 * * *")");
  Schedule schedule{.cron = text_of<Cron>(node["cron"]).value_or(""),
                    .zone = text_of<Zone>(node["zone"]).value_or("UTC"),
                    .event = std::move(event),
                    .data = node["data"] ? node["data"].json() : "{}",
                    .max_late = node["max_late"].duration(Millis(0), std::chrono::seconds(5))};
  if (schedule.data.size() > max_data_bytes) node["data"].report("is over 1 MiB, the limit for data");
  return schedule;
}

}  // namespace jobdock::runner
