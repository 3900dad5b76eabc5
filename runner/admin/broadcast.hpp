// Waiting for the hosts' answers to one command. host/commands.cpp is the other end.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "deploy/host_view.hpp"
#include "model/progress.hpp"
#include "store/deploys.hpp"

namespace jobdock::runner {

struct Answered {
  HostReport report;
  std::string json;  // all that the host said; empty if it said nothing
};

// Returns one for each of `asked`, in their order. It gives up on a host that loses its lease, and on all
// after two minutes.
std::vector<Answered> await_answers(Redis& redis, const std::string& request,
                                    const std::vector<HostView>& asked, const std::stop_token& stop,
                                    const OnProgress& progress = {});

}  // namespace jobdock::runner
