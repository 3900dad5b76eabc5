#pragma once

#include <memory>

#include "config/bindings.hpp"
#include "config/setup.hpp"
#include "redis/redis.hpp"
#include "system/log.hpp"

namespace jobdock::runner {

// Keeps the PHP queues of a host's imports empty, for as long as it lives. For one thread at a time.
class Importers {
 public:
  Importers(Redis& redis, const Setup& setup, const Log& log);
  Importers(const Importers&) = delete;
  Importers& operator=(const Importers&) = delete;
  ~Importers();

  // Starts and stops what it must to read the sources of these bindings. Cheap if they have not changed.
  void follow(const Bindings& bindings);

 private:
  class Importer;

  Redis& redis_;
  const Setup& setup_;
  const Log& log_;
  ByName<std::unique_ptr<Importer>> importers_;
};

}  // namespace jobdock::runner
