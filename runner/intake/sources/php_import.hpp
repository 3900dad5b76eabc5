// Hands the entries of a PHP queue over to the namespace, which may be on another server.
#pragma once

#include <string>

#include "config/setup.hpp"
#include "intake/sources/source.hpp"
#include "store/php_queue.hpp"

namespace jobdock::runner {

struct ImportContext {
  const std::string& name;
  const Import& import;  // as it was published when the step began
  bool same_server;      // as the namespace
  const Log& log;
};

// Queues one batch, by the import as it is published. An entry that it does not map, or that needs PHP,
// is passed on, or becomes a failed row. Safe to cut short, and to run on several hosts at once. Returns
// false if there was no entry.
bool import_batch(const PhpQueue& queue, const ImportContext& context, Producer& producer);

// One source for each key under which the framework may keep the queue.
std::vector<std::unique_ptr<Source>> php_sources(const std::string& name, const Import::Origin& from,
                                                 const ServerAddress& server, Redis& redis,
                                                 const Setup& setup, const Log& log);

}  // namespace jobdock::runner
