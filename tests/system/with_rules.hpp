#pragma once

#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {

class WithRules : public Deployment {
 protected:
  void give_queue(const nlohmann::json& rules) const { configure_events({{"queues", {{"work", rules}}}}); }
  void give_listener(const nlohmann::json& rules) const {
    configure_events({{"events", {{"Ping", {{"listeners", {{"OnPing", rules}}}}}}}});
  }

  // The data gets the id too, as "n".
  void send(const std::string& id, nlohmann::json data, const std::string& event = "Ping",
            Arguments options = {}) const {
    data["n"] = id;
    options.insert(options.end(), {"--id", id});
    emit(event, data.dump(), options);
  }

  // That of the event's first listener.
  nlohmann::json status_of(const std::string& id, const std::string& event = "Ping") const {
    return cli_json({"status", event, id}).at("listeners").front();
  }

  void wait_for_status(const std::string& id, const nlohmann::json& fields,
                       const std::string& event = "Ping") const {
    wait_until("the status of " + id + " has " + fields.dump(),
               [&] { return has_fields(status_of(id, event), fields); });
  }

  // The "n" of each run, once there are so many.
  Words started(size_t count) const {
    Words names;
    for (const nlohmann::json& run : probe().wait_for_runs(count))
      names.push_back(nlohmann::json::parse(run.at("raw").get<std::string>()).at("n"));
    return names;
  }

  nlohmann::json keys_in_redis(const std::string& pattern) {
    return redis().call({"KEYS", "{jobdock}:" + pattern});
  }
};

}  // namespace jobdock::test
