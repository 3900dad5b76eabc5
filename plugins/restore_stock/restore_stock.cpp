// RestoreStock {"order_id", "user_id", "sale"} is CreateOrder's `on_failure` job. It returns the unit that
// a flash sale reserved for the order: exactly once, and never for an order that exists.
#include <jobdock/plugin.hpp>
#include <jobdock/settings.hpp>

#include "shop/order_job.hpp"
#include "shop/order_writer.hpp"
#include "shop/sale.hpp"

namespace shop {

struct Reservation {
  int64_t order_id = 0;
  int64_t user_id = 0;
  std::string sale;
  JOBDOCK_FIELDS(order_id, user_id, sale)
};

class RestoreStock {
 public:
  explicit RestoreStock(const jobdock::Context& context)
      : RestoreStock(jobdock::Settings(context.settings(), {"database", "redis"})) {}

  jobdock::Outcome run(jobdock::Job& job) try {
    if (!job.data().contains("sale")) return jobdock::discard("the order reserved no stock");
    return restore(job.data<Reservation>());
  } catch (const jobdock::sql::Unreachable& outage) {
    return wait_out(outage);
  } catch (const RedisDown& outage) {
    return wait_out(outage);
  }

 private:
  explicit RestoreStock(const jobdock::Settings& settings)
      : database_(settings.text("database")), redis_(settings.text("redis")) {}

  jobdock::Outcome restore(const Reservation& reservation) {
    const auto& [order_id, user_id, name] = reservation;
    require_positive(order_id, "order_id");
    require_positive(user_id, "user_id");
    const Sale sale(redis_, name);

    // A job that has failed may have committed all the same, or be about to on a host that was frozen. So
    // SQL decides first, for good. After a crash between the two steps, both are simply repeated.
    const Sale::Verdict verdict =
        writer_.cancel(order_id) ? Sale::Verdict::cancelled : Sale::Verdict::created;
    return jobdock::done({{"restored", sale.settle(user_id, order_id, verdict)}});
  }

  Database database_;
  OrderWriter writer_{database_};
  Redis redis_;
};

}  // namespace shop

JOBDOCK_PLUGIN("1.0.0", shop::RestoreStock)
