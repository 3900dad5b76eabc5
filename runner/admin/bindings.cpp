#include "admin/bindings.hpp"

#include "admin/json_text.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

std::string sample_json(const Sample& sample) {
  return JsonObject()
      .json("percent", decimal(100.0 * sample.share / Sample::all))
      .text("by", sample.by)
      .flag("rest", sample.rest)
      .take();
}

std::string listener_json(const Listener& listener) {
  JsonObject when;
  JsonObject when_text;  // for a client whose parser would round numbers
  for (const auto& [field, values] : listener.when) {
    when.json(field, json_array(values, std::identity()));
    when_text.json(field, json_array(values, json_string));
  }
  return JsonObject()
      .text("name", listener.name)
      .text("job", listener.job)
      .text("queue", listener.queue)
      .json("when", when.take())
      .json("when_text", when_text.take())
      .number("delay_ms", listener.delay.count())
      .json("sample", sample_json(listener.sample))
      .flag("shadow", listener.shadow)
      .take();
}

std::string event_json(const ByName<Event>::value_type& entry) {
  const auto& [name, event] = entry;
  return JsonObject()
      .text("name", name)
      .number("track_ms", event.track.count())
      .number("dedupe_ms", event.dedupe.count())
      .json("listeners", json_array(event.listeners, listener_json))
      .take();
}

std::string on_failure_json(const ByName<JobConfig>& jobs) {
  std::vector<std::string> paths;
  for (const auto& [name, job] : jobs) {
    if (!job.on_failure) continue;
    JsonObject then;
    then.text("job", job.on_failure->job).text("queue", job.on_failure->queue);
    paths.push_back(JsonObject().text("job", name).json("then", then.take()).take());
  }
  return json_array(paths, std::identity());
}

}  // namespace

std::string bindings_json(const Revision& revision, const Bindings& own) {
  return JsonObject()
      .text("revision", revision.id)
      .json("events", json_array(revision.routes.events, event_json))
      .json("queues", json_array(revision.routes.queues, json_string))
      .json("on_failure", on_failure_json(own.jobs))
      .take();
}

}  // namespace jobdock::runner
