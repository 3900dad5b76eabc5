#include "deploy/diff.hpp"

#include <algorithm>

#include "deploy/reloader.hpp"
#include "model/text.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {

ByName<std::string> fingerprints_of(const Bindings& bindings) {
  ByName<std::string> fingerprints;
  for (const auto& [what, definition] : bindings.definitions)
    fingerprints[what] = sha1_hex(definition).substr(0, 6);
  return fingerprints;
}

DeployReport diff_plugins(const HostView& host, const std::vector<PluginView>& files,
                          const Decisions& decisions) {
  DeployReport report;
  const auto add = [&](const PluginView& plugin, const auto&... words) {
    report.changes.push_back(cat("plugin ", quote(plugin.name), " ", words...));
  };
  for (const PluginView& file : files) {
    const PluginView* active = host.active(file.name);
    const PluginView* canary = host.canary(file.name);
    const Decision& decision = decisions.at(file.sha256);
    if (decision.state == Decision::State::banned) {
      (active != nullptr ? report.notes : report.refusals)
          .push_back(about_plugin(file.name, describe_ban(file.name, file.sha256, decision)));
    } else if (active == nullptr) {
      add(file, "added at ", file.label());
    } else if (active->sha256 == file.sha256) {
      if (canary != nullptr) add(file, "ended its canary ", canary->label(), ", and stays at ", file.label());
    } else if (canary != nullptr && canary->sha256 == file.sha256) {
      continue;
    } else if (decision.state == Decision::State::canary) {
      add(file, "runs ", file.label(), " as a canary on ", decision.percent, "% of its jobs, beside ",
          active->label());
    } else {
      add(file, "changed from ", active->label(), " to ", file.label());
    }
  }
  for (const PluginView& plugin : host.plugins) {
    if (&plugin == host.active(plugin.name) && std::ranges::count(files, plugin.name, &PluginView::name) == 0)
      add(plugin, "removed");
  }
  return report;
}

}  // namespace jobdock::runner
