#include <jobdock/plugin.hpp>
#include <string>

namespace handlers {

// Each worker has an object of its own, so members need no lock.
class @Name@ {
 public:
  // Check the settings here: if this throws, the host refuses the plugin and keeps the old version.
  explicit @Name@(const jobdock::Context& context)
      : greeting_(context.settings().value("greeting", "hello")) {}

  // A job can run more than once, so make its effects safe to repeat. An exception means a retry.
  jobdock::Outcome run(jobdock::Job& job) {
    if (!job.data().contains("name")) return jobdock::discard("nobody to greet");

    const std::string message = greeting_ + " " + job.data().at("name").get<std::string>();
    job.log().info(message);
    return jobdock::done({{"message", message}});
  }

 private:
  std::string greeting_;
};

}  // namespace handlers

JOBDOCK_PLUGIN("1.0.0", handlers::@Name@)
