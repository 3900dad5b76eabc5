#include "store/job_fields.hpp"

#include "model/errors.hpp"
#include "model/record.hpp"
#include "model/text.hpp"
#include "model/wire.hpp"

namespace jobdock::runner {
namespace {

// `rule` is "cancel_on" or "debounce". Names may hold colons, so each one's length says where it ends.
std::string label_of(std::string_view rule, std::string_view event, std::string_view listener,
                     const KeyTemplate& key, ScannedData& data) {
  std::string label = cat(rule, ":");
  for (const std::string_view name : {event, listener, std::string_view(key.text())})
    label += cat(name.size(), ":", name, ":");
  return label + key.fill(data.outline(), cat("its ", rule, " key"));
}

void add_listeners_fields(std::string& fields, const JobRules& rules, ScannedData& data) {
  const Listener& listener = *rules.listener;
  for (const CancelOn& cancel : listener.cancel_on)
    add_field(fields, FieldTag::cancel_label,
              label_of("cancel_on", rules.event, listener.name, cancel.key, data));
  if (!listener.debounce || !rules.may_debounce) return;
  std::string value;
  WireWriter(value).put<6>(listener.debounce->wait.count()).put<6>(listener.debounce->max_wait.count());
  add_field(fields, FieldTag::debounce,
            value + label_of("debounce", rules.event, listener.name, listener.debounce->key, data));
}

}  // namespace

std::string job_fields(const JobRules& rules, ScannedData& data) {
  std::string fields;
  try {
    if (rules.queue != nullptr && rules.queue->key) {
      add_field(fields, FieldTag::key, rules.queue->key->fill(data.outline(), "its queue's key"));
      if (rules.queue->order != QueueRules::Order::none)
        add_field(fields, FieldTag::order, std::string(1, static_cast<char>(rules.queue->order)));
    }
    if (rules.priority != Priority::normal)
      add_field(fields, FieldTag::priority, name_of(rules.priority).substr(0, 1));
    if (rules.listener != nullptr) add_listeners_fields(fields, rules, data);
    if (rules.has_fixed_time) add_field(fields, FieldTag::fixed_time, "");
  } catch (const BadInput& error) {
    fields.clear();
    add_field(fields, FieldTag::refusal, error.what());
  }
  return fields;
}

std::optional<std::string> cancel_label(const Event::Cancellation& cancellation, ScannedData& data) try {
  return label_of("cancel_on", cancellation.event, cancellation.listener, cancellation.key, data);
} catch (const BadInput&) {
  return std::nullopt;
}

}  // namespace jobdock::runner
