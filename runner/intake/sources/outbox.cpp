#include "intake/sources/outbox.hpp"

#include "model/text.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {
namespace {

// SQL cannot tell a client of a commit. This leaves most of the 200 ms that a row may take.
constexpr Millis outbox_interval{50};

void add_row(Routing& routing, const OutboxRow& row) {
  const Message message{.event = row.event, .id = row.event_id, .trace_id = row.trace_id, .data = row.data};
  try {
    check_name(row.event, "the event's name");
    check_message(message);
    routing.add_or_refuse(message, row.marker);
  } catch (const BadInput& problem) {
    const std::string note = row.data.size() < row.data_bytes
                                 ? cat("; only this much of the row's ", row.data_bytes, " bytes is kept")
                                 : "";
    routing.refuse({.event = clip(row.event, max_name_bytes),
                    .event_id = clip(row.event_id, max_name_bytes),
                    .trace_id = clip(row.trace_id, max_name_bytes),
                    .error = cat("row ", row.id, " of the outbox: ", problem.what(), note),
                    .data = row.data},
                   row.marker);
  }
}

}  // namespace

bool relay_outbox(Outbox& outbox, Producer& producer, const std::stop_token& stop) {
  const auto markers = [&] { return Markers(producer.redis(), outbox.database()); };
  const auto hand_over = [&](std::span<const OutboxRow> rows) {
    Words names;
    for (const OutboxRow& row : rows) names.push_back(row.marker);
    markers().list(std::move(names));
    producer.enqueue([&](Routing& routing) {
      for (const OutboxRow& row : rows) add_row(routing, row);
    });
  };
  Words taken = outbox.take(hand_over, stop);
  if (taken.empty()) return false;
  markers().expire(std::move(taken));
  return true;
}

OutboxSource::OutboxSource(Redis& redis, ServerAddress database)
    : outbox_(std::move(database)), markers_(redis, outbox_.database()) {
  try {
    outbox_.prepare();
  } catch (const UnsupportedDatabase&) {
    throw;
  } catch (const Outage&) {
    // Each step tries again, and reports it.
  }
}

void OutboxSource::step(Producer& producer, const std::stop_token& stop) {
  if (!relay_outbox(outbox_, producer, stop)) sleep_for(stop, outbox_interval);
  markers_.sweep([&](const Words& markers) { return outbox_.markers_without_rows(markers, stop); });
}

}  // namespace jobdock::runner
