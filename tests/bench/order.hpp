// The benchmark's job. Like the peers' jobs, it has its data parsed, and then does nothing or sleeps.
#pragma once

#include <chrono>
#include <jobdock/plugin.hpp>
#include <thread>

#include "workload.hpp"

namespace jobdock::bench {

class Order {
 public:
  explicit Order(const Context& context)
      : counters_(context.settings().at("counters").get<std::string>()),
        sleep_(context.settings().at("sleep_ms").get<int>()),
        stamp_(context.settings().at("stamp")) {
    std::this_thread::sleep_for(std::chrono::milliseconds(context.settings().value("start_ms", 0)));
    counters_.count_handlers(1);
  }

  ~Order() { counters_.count_handlers(-1); }

  Outcome run(Job& job) {
    // The peers parse the data before they call the handler, so the stamp comes after the parse.
    const int64_t index = job.data().at("order_id").get<int64_t>() - first_order_id;
    if (stamp_ && index < first_unstamped_job) counters_.stamp(index, now_us());
    std::this_thread::sleep_for(sleep_);
    counters_.count_call();
    return done();
  }

 private:
  JobCounters counters_;
  std::chrono::milliseconds sleep_;
  bool stamp_;
};

}  // namespace jobdock::bench
