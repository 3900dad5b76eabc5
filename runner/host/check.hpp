// `jobdock check`.
#pragma once

#include <string>
#include <vector>

#include "config/loader.hpp"
#include "deploy/host_view.hpp"

namespace jobdock::runner {

struct CheckReport {
  std::vector<PluginView> plugins;  // those that loaded
  Problems problems;
};

// Loads the plugins as a host would, and holds the bindings against them. It needs no server, and writes
// nothing to the data folder. `config` is as Reader::host reads it.
CheckReport check_host(const Config& config);

}  // namespace jobdock::runner
