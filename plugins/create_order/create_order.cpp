// CreateOrder {"order_id", "user_id", "items": [{"product_id", "quantity"}]} inserts a batch of orders,
// with their items, in one transaction. It skips an order that exists.
//
// A dirty order costs only itself. One that is known to be wrong fails here, before any insert. If the
// database refuses a row all the same, `run` throws, and the host splits the batch until it has found it.
#include <jobdock/plugin.hpp>
#include <jobdock/settings.hpp>

#include "shop/order_job.hpp"
#include "shop/order_writer.hpp"

namespace shop {
namespace {

jobdock::Outcome outcome_of(const Cart& cart, const OrderWriter::Result& result) {
  using Kind = OrderWriter::Result::Kind;
  if (result.kind == Kind::invalid) return jobdock::fail(result.problem);
  if (result.kind == Kind::cancelled) {
    return jobdock::discard("order " + std::to_string(cart.order_id) + " was cancelled");
  }
  return jobdock::done({{"order_id", cart.order_id}, {"created", result.kind == Kind::created}});
}

}  // namespace

class CreateOrder {
 public:
  explicit CreateOrder(const jobdock::Context& context)
      : database_(jobdock::Settings(context.settings(), {"database"}).text("database")) {}

  void run(jobdock::Batch& batch) {
    std::vector<jobdock::Job*> jobs;  // one for each cart
    std::vector<Cart> carts;
    for (jobdock::Job& job : batch) {
      try {
        carts.push_back(read_cart(job.data()));
        carts.back().trace_id = job.trace_id();
        jobs.push_back(&job);
      } catch (const jobdock::BadData& error) {
        job.finish(jobdock::fail(error.what()));
      }
    }
    if (carts.empty()) return;

    try {
      const std::vector<OrderWriter::Result> results = writer_.create(carts);
      for (size_t index = 0; index < jobs.size(); ++index) {
        jobs[index]->finish(outcome_of(carts[index], results[index]));
      }
      jobs.front()->log().debug("one transaction took " + std::to_string(carts.size()) + " orders");
    } catch (const jobdock::sql::Unreachable& outage) {
      for (jobdock::Job* job : jobs) job->finish(wait_out(outage));
    }
  }

 private:
  Database database_;
  OrderWriter writer_{database_};
};

}  // namespace shop

JOBDOCK_PLUGIN("1.0.0", shop::CreateOrder)
