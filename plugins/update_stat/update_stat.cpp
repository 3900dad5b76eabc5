// UpdateStat {"order_id"} adds a paid order to its day's totals, once however often it runs.
#include <jobdock/plugin.hpp>
#include <jobdock/settings.hpp>

#include "shop/order_job.hpp"

namespace shop {

class UpdateStat {
 public:
  explicit UpdateStat(const jobdock::Context& context)
      : database_(jobdock::Settings(context.settings(), {"database"}).text("database")) {}

  jobdock::Outcome run(jobdock::Job& job) {
    return with_paid_order(job, database_, [&](const Order& order) {
      return jobdock::done({{"counted", stats_.add(order, job.trace_id())}});
    });
  }

 private:
  Database database_;
  DailyStats stats_{database_};
};

}  // namespace shop

JOBDOCK_PLUGIN("1.0.0", shop::UpdateStat)
