// Emits the event that it listens to, or the one in "to": as many "times" as its data says, for as long as
// "left" is above 0.
#include <jobdock/plugin.hpp>

namespace {

struct Echo {
  jobdock::Outcome run(jobdock::Job& job) {
    nlohmann::json data = job.data();
    const int left = data.at("left");
    data["left"] = left - 1;
    for (int sent = 0; left > 0 && sent < data.at("times"); ++sent)
      job.emit(data.value("to", std::string(job.event())), data);
    return jobdock::done();
  }
};

// Counts 2, and times 20 ms, under each name of its data.
struct Measure {
  jobdock::Outcome run(jobdock::Job& job) {
    for (const nlohmann::json& name : job.data()) {
      job.count(name.get<std::string>(), 2);
      job.time(name.get<std::string>(), std::chrono::milliseconds(20));
    }
    return jobdock::done();
  }
};

}  // namespace

JOBDOCK_PLUGIN("1.0.0", Echo, Measure)
