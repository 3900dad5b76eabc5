// The next version of plugins/push_erp, which the demo ships into a running host. It adds the currency.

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
      nlohmann::json sale = describe_order(database_, order);
      sale["currency"] = "USD";
      if (job.shadow()) return jobdock::done(sale);
      return erp_.post(job, sale, placeholders_of(order, job.trace_id()));
    });
  }

 private:
  explicit PushErp(const jobdock::Settings& settings)
      : database_(settings.text("database")), erp_("the ERP", settings, placeholders_of()) {}

  Database database_;
  jobdock::http::Service erp_;
};

}  // namespace shop

JOBDOCK_PLUGIN("1.1.0", shop::PushErp)
