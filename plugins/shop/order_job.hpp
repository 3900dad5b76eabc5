// What the shop's handlers have in common: reading ids from a job, and the outcome of each failure.
#pragma once

#include <functional>
#include <jobdock/plugin.hpp>
#include <jobdock/settings.hpp>

#include "shop/database.hpp"
#include "shop/order_writer.hpp"
#include "shop/orders.hpp"

namespace shop {

// Both throw jobdock::BadData.
void require_positive(int64_t number, const std::string& field);
Cart read_cart(const nlohmann::json& data);

// The outcome of a job whose database or Redis is out of reach. It costs no attempt.
jobdock::Outcome wait_out(const std::exception& outage);

// Runs `work` on the order that the job's "order_id" names. If that order is gone the job is discarded.
jobdock::Outcome with_order(const jobdock::Job& job, Database& database,
                            const std::function<jobdock::Outcome(const Order&)>& work);
// Likewise. If it is unpaid, as when the event overtook its commit, the job is retried.
jobdock::Outcome with_paid_order(const jobdock::Job& job, Database& database,
                                 const std::function<jobdock::Outcome(const Order&)>& work);

// The placeholders of an order. With no arguments, it gives their names.
jobdock::Placeholders placeholders_of(const Order& order = {}, const std::string& trace_id = "");

}  // namespace shop
