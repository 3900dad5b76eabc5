#include "http/routes.hpp"

#include <algorithm>
#include <iterator>

#include "admin/bindings.hpp"
#include "admin/deploys.hpp"
#include "admin/hosts.hpp"
#include "http/problem.hpp"
#include "intake/producer.hpp"
#include "monitor/monitor.hpp"

namespace jobdock::runner {
namespace {

// Health.

void get_health(const RouteCall& call) {
  call.write(JsonObject().text("status", "alive").take());
}

void get_readiness(const RouteCall& call) {
  if (const std::string reason = call.services.readiness(); !reason.empty()) throw Problem(503, reason);
  call.write(JsonObject().text("status", "ready").take());
}

// The caller.

void get_caller(const RouteCall& call) {
  const Role role = call.role.value_or(Role::admin);
  const std::string_view lesser = role == Role::viewer ? "viewer" : "producer";
  call.write(JsonObject()
                 .text("role", role == Role::admin ? "admin" : lesser)
                 .flag("token", call.role.has_value())
                 .take());
}

// Hosts and plugins.

void get_bindings(const RouteCall& call) {
  call.write(bindings_json(*call.services.producer.routes(), *call.services.monitor.bindings()));
}

void get_hosts(const RouteCall& call) {
  call.write(to_json(list_hosts(call.services.redis)));
}

void get_plugins(const RouteCall& call) {
  call.write(to_json(list_plugins(call.services.redis)));
}

void answer_with(const RouteCall& call, const FleetReport& report) {
  if (report.error.empty()) return call.write(to_json(report).take());
  Problem problem(409, report.error);
  problem.members = to_json(report);
  throw Problem(std::move(problem));
}

void post_reload(const RouteCall& call) {
  const std::optional<int64_t> canary = Parameters::of_body(call.body, {"canary"}).integer("canary");
  answer_with(call, reload_hosts(call.services.redis, canary, call.stop));
}

void post_promote(const RouteCall& call) {
  refuse_parameters(call);
  answer_with(call, promote_plugin(call.services.redis, call.names[0], call.stop));
}

void post_rollback(const RouteCall& call) {
  refuse_parameters(call);
  answer_with(call, roll_back_plugin(call.services.redis, call.names[0], call.stop));
}

std::vector<HttpRoute> host_routes() {
  using enum Permission;
  return {{"GET", {"healthz"}, none, Needs::nothing, get_health},
          {"GET", {"readyz"}, none, Needs::nothing, get_readiness},
          {"GET", {}, none, Needs::nothing, get_dashboard},
          {"GET", {"dashboard", "*"}, none, Needs::nothing, get_dashboard_file},
          {"GET", {"v1", "openapi.yaml"}, read_status, Needs::nothing, get_openapi},
          {"GET", {"v1", "caller"}, read_status, Needs::nothing, get_caller},
          {"GET", {"v1", "bindings"}, read, Needs::redis, get_bindings},
          {"GET", {"v1", "hosts"}, read, Needs::redis, get_hosts},
          {"GET", {"v1", "plugins"}, read, Needs::redis, get_plugins},
          {"POST", {"v1", "plugins", "*", "promote"}, manage, Needs::redis, post_promote},
          {"POST", {"v1", "plugins", "*", "rollback"}, manage, Needs::redis, post_rollback},
          {"POST", {"v1", "reload"}, manage, Needs::redis, post_reload}};
}

}  // namespace

void refuse_parameters(const RouteCall& call) {
  Parameters::of_body(call.body, {});
}

std::vector<HttpRoute> api_routes() {
  std::vector<HttpRoute> routes;
  for (const auto& part : {host_routes, message_routes, queue_routes, failed_routes, monitor_routes}) {
    std::ranges::move(part(), std::back_inserter(routes));
  }
  return routes;
}

}  // namespace jobdock::runner
