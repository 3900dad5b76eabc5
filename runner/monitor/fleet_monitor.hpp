// The duty of the host that leads the monitoring: samples the queues, and judges the rules for all hosts.
#pragma once

#include <string>

#include "monitor/alert_sender.hpp"
#include "monitor/incidents.hpp"
#include "monitor/sampler.hpp"

namespace jobdock::runner {

// Every call throws Outage or LeadLost, after which the object is of no more use: Redis has the truth.
class FleetMonitor {
 public:
  // Goes on from where the last leader was, and sends what that one could not.
  FleetMonitor(Redis& redis, const std::string& leader, AlertSender& sender, const Log& log);

  void take_turn(const LeadTurn& turn, const Bindings& bindings);
  // Tells Redis what is still to be sent, so that the next leader sends no more than that.
  void save() { save_with({}); }

 private:
  void save_with(const std::vector<Notice>& notices);

  Redis& redis_;
  const std::string leader_;
  AlertSender& sender_;
  const Log& log_;
  Sampler sampler_;
  std::string saved_;
  Incidents incidents_;
};

}  // namespace jobdock::runner
