#include <jobdock/http.hpp>

struct @Name@Data {
  int64_t order_id;
  JOBDOCK_FIELDS(order_id)
};

struct @Name@ {
  explicit @Name@(const jobdock::Context& context)
      : service("the service", {context.settings(), {"url", "headers", "timeout", "ca_file"}}) {}

  // A job can run more than once. The service can tell a repeat by the request's Idempotency-Key.
  jobdock::Outcome run(jobdock::Job& job) {
    return service.post(job, {{"order_id", job.data<@Name@Data>().order_id}});
  }

  jobdock::http::Service service;
};

JOBDOCK_PLUGIN("1.0.0", @Name@)
