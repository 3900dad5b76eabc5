// How a host looks from outside, as JSON in Redis. deploy/host_view.cpp is the other end, and may be of
// another release: fields are only ever added.
#pragma once

#include <cstdint>
#include <string>

#include "deploy/deployer.hpp"

namespace jobdock::runner {

struct HostFacts {
  std::string identity;
  bool starting = false;
  bool draining = false;
  std::string stalled;  // why a queue cannot move
  std::string revision;
  ByName<int> workers;
  bool serves_all_queues = true;
  PluginSet plugins;
  std::shared_ptr<const Bindings> bindings;
  ByName<Reloader::Refusal> refused;
  RecentDeploys recent;
  std::string figures;  // JSON
};

// The part of the description that never changes.
std::string identify_host(int64_t started_at_ms, const std::string& url);

std::string describe_host(const HostFacts& facts);

}  // namespace jobdock::runner
