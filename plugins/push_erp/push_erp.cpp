// PushErp {"order_id"} posts a paid order to the ERP, with an Idempotency-Key by which it knows a repeat.

#include <jobdock/http.hpp>

#include "shop/order_job.hpp"

namespace shop {

class PushErp {
 public:
  static constexpr bool supports_shadow = true;

  explicit PushErp(const jobdock::Context& context)
      : PushErp(jobdock::Settings(context.settings(), {"database", "url", "headers", "timeout", "ca_file"})) {
  }

  jobdock::Outcome run(jobdock::Job& job) {
    return with_paid_order(job, database_, [&](const Order& order) {
      const nlohmann::json body = describe_order(database_, order);
      if (job.shadow()) return jobdock::done(body);
      return erp_.post(job, body, placeholders_of(order, job.trace_id()));
    });
  }

 private:
  explicit PushErp(const jobdock::Settings& settings)
      : database_(settings.text("database")), erp_("the ERP", settings, placeholders_of()) {}

  Database database_;
  jobdock::http::Service erp_;
};

}  // namespace shop

JOBDOCK_PLUGIN("1.0.0", shop::PushErp)
