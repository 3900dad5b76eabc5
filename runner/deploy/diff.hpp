// What a reload would change on a host, worked out by one that has the files and not the host's memory.
#pragma once

#include <string>
#include <vector>

#include "config/bindings.hpp"
#include "deploy/host_view.hpp"
#include "store/decisions.hpp"
#include "store/deploys.hpp"

namespace jobdock::runner {

// A short hash of each definition. They pass through Redis, where no secret may go.
ByName<std::string> fingerprints_of(const Bindings& bindings);

// `files` are the plugins that would be loaded, and `decisions` those on them.
DeployReport diff_plugins(const HostView& host, const std::vector<PluginView>& files,
                          const Decisions& decisions);

}  // namespace jobdock::runner
