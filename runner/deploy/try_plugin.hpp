// `jobdock plugin try`: one job in a real worker process, with no Redis.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "model/outcome.hpp"
#include "model/severity.hpp"

namespace jobdock::runner {

struct TryRequest {
  std::filesystem::path file;
  std::string job;
  std::string data;             // JSON
  std::string settings = "{}";  // JSON
  bool shadow = false;
  // Both are called as it happens: for what the handler logs, and for what the plugin prints.
  std::function<void(Severity severity, std::string_view message)> on_log;
  std::function<void(std::string_view line)> on_output;
};

// A crash is a retry, as under a host. There is no timeout, not even for loading, so that a debugger can
// take its time. Throws BadInput if the plugin does not load, or has no such job.
Outcome try_plugin(const TryRequest& request);

}  // namespace jobdock::runner
