#include "monitor/fleet_monitor.hpp"

#include "monitor/codec.hpp"

namespace jobdock::runner {

FleetMonitor::FleetMonitor(Redis& redis, const std::string& leader, AlertSender& sender, const Log& log)
    : redis_(redis),
      leader_(leader),
      sender_(sender),
      log_(log),
      sampler_(redis, leader),
      saved_(load_incidents(redis)) {
  const AlertState state = decode_alert_state(saved_);
  incidents_ = Incidents(state.incidents);
  sender_.post(state.unsent);
}

void FleetMonitor::take_turn(const LeadTurn& turn, const Bindings& bindings) {
  const QueueSamples& samples = sampler_.take(turn, bindings.routes.queues);
  const FleetFigures fleet = bindings.alerts.rules.empty() ? FleetFigures() : read_fleet_figures(redis_);
  const auto read = [&](const std::string& name, const AlertRule& rule) -> Readings {
    if (rule.kind == AlertRule::Kind::differs || rule.kind == AlertRule::Kind::gone)
      return read_host_rule(rule, read_fleet(redis_));
    return read_rule(name, rule, samples, fleet);
  };
  if (turn.follows_a_gap()) incidents_.forget_those_not_firing();
  const Incidents::News news =
      incidents_.judge(bindings.alerts.rules, read, turn.now_ms, bindings.alerts.channels);
  // Saving comes first, and fails for a host that has lost the lead. So only one host tells of an incident.
  save_with(news.notices);
  news.write_to(log_);
  sender_.post(news.notices);
}

void FleetMonitor::save_with(const std::vector<Notice>& notices) {
  AlertState state{incidents_.all(), sender_.unsent()};
  state.unsent.insert(state.unsent.end(), notices.begin(), notices.end());
  std::string text = encode_alert_state(state);
  if (text == saved_) return;
  save_incidents(redis_, leader_, text);
  saved_ = std::move(text);
}

}  // namespace jobdock::runner
