// PushRefund {"order_id"} tells the ERP that a paid order is refunded in full.

#include <jobdock/http.hpp>

#include "shop/order_job.hpp"

namespace shop {

class PushRefund {
 public:
  explicit PushRefund(const jobdock::Context& context)
      : PushRefund(
            jobdock::Settings(context.settings(), {"database", "url", "headers", "timeout", "ca_file"})) {}

  jobdock::Outcome run(jobdock::Job& job) {
    return with_paid_order(job, database_, [&](const Order& order) {
      const nlohmann::json body{{"order_id", order.id}, {"refunded_cents", order.total_cents}};
      return erp_.post(job, body, placeholders_of(order, job.trace_id()));
    });
  }

 private:
  explicit PushRefund(const jobdock::Settings& settings)
      : database_(settings.text("database")), erp_("the ERP", settings, placeholders_of()) {}

  Database database_;
  jobdock::http::Service erp_;
};

}  // namespace shop

JOBDOCK_PLUGIN("1.0.0", shop::PushRefund)
