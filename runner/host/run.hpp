// `jobdock run`.
#pragma once

#include "config/loader.hpp"

namespace jobdock::runner {

struct HostOptions {
  bool watch = false;  // reload when the files change
  Names queues;        // those to serve; empty: all
};

// Serves until SIGTERM, SIGQUIT or SIGINT, and then drains. Call it before starting any thread, since it
// takes over the signals. Throws BadInput for options that do not fit the config, and any other exception if
// the host cannot start.
void run_host(Config config, const HostOptions& options);

}  // namespace jobdock::runner
