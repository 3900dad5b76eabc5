// CloseOrder {"order_id"} closes an order that is not paid. `cancel_on` spares most orders this job, but a
// payment may come just as it starts, so the database decides.
#include <jobdock/plugin.hpp>
#include <jobdock/settings.hpp>

#include "shop/order_job.hpp"

namespace shop {

class CloseOrder {
 public:
  explicit CloseOrder(const jobdock::Context& context)
      : database_(jobdock::Settings(context.settings(), {"database"}).text("database")) {}

  jobdock::Outcome run(jobdock::Job& job) {
    return with_order(job, database_, [&](const Order& order) {
      return close_unless_paid(database_, order.id) ? jobdock::done() : jobdock::discard("the order is paid");
    });
  }

 private:
  Database database_;
};

}  // namespace shop

JOBDOCK_PLUGIN("1.0.0", shop::CloseOrder)
