#include "admin/alerts.hpp"
#include "admin/history.hpp"
#include "admin/rates.hpp"
#include "http/routes.hpp"
#include "intake/producer.hpp"
#include "monitor/metrics.hpp"

namespace jobdock::runner {
namespace {

void get_metrics(const RouteCall& call) {
  const Services& host = call.services;
  call.describe({{"Content-Type", std::string(metrics_content_type)}});
  call.write(format_metrics(host.redis, host.monitor, host.readiness().empty()));
}

void get_history(const RouteCall& call) {
  write_history_json(call.services.redis, call.services.producer.routes()->routes,
                     {call.query.text("span"), call.query.text("queue"), call.query.integer("since_ms")},
                     call.write);
}

void get_rates(const RouteCall& call) {
  call.write(to_json(read_rates(call.services.redis, call.services.producer.routes()->routes)));
}

void get_alerts(const RouteCall& call) {
  call.write(alerts_json(call.services.redis, call.services.monitor.bindings()->alerts));
}

}  // namespace

std::vector<HttpRoute> monitor_routes() {
  using enum Permission;
  return {{"GET", {"metrics"}, read, Needs::redis, get_metrics},
          {"GET", {"v1", "history"}, read, Needs::redis, get_history, 200, {"span", "queue", "since_ms"}},
          {"GET", {"v1", "rates"}, read, Needs::redis, get_rates},
          {"GET", {"v1", "alerts"}, read, Needs::redis, get_alerts}};
}

}  // namespace jobdock::runner
