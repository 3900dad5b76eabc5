#include "store/format_level.hpp"

#include "model/text.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {

OlderHosts::OlderHosts(const Reply& names)
    : BadInput(cat("this needs a newer jobdock than these hosts run: ", join(names.texts(), ", "),
                   "; upgrade or stop them first")) {}

void raise_format_level(Redis& redis) {
  static const Script script("raise_level", Script::Access::consume);
  if (const Reply hosts = redis.run(script); !hosts.list.empty()) throw OlderHosts(hosts);
}

}  // namespace jobdock::runner
