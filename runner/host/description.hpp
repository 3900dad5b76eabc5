// How a host looks and answers from outside, as JSON in Redis. admin/ is the other end, and may be of
// another release: fields are only ever added.
#pragma once

#include <cstdint>
#include <string>

#include "deploy/deployer.hpp"

namespace jobdock::runner {

struct HostFacts {
  int64_t started_at_ms = 0;
  std::string url;
  bool draining = false;
  std::string stalled;  // why a queue cannot move
  std::string revision;
  ByName<int> workers;
  PluginSet plugins;
  ByName<Deployer::Refusal> refused;
  RecentDeploys recent;
  std::string figures;  // JSON
};

std::string describe_host(const HostFacts& facts);

struct HostAnswer {
  std::string request;  // empty if the command is unreadable
  std::string text;
};

HostAnswer run_host_command(const std::string& command, const std::string& lease, Deployer& deployer);

}  // namespace jobdock::runner
