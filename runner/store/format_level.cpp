#include "store/format_level.hpp"

#include "model/text.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {

void raise_format_level(Redis& redis) {
  static const Script script("raise_level", Script::Access::produce);
  std::vector<std::string> hosts;
  for (const Reply& host : redis.run(script).list) hosts.push_back(host.text);
  if (hosts.empty()) return;
  throw BadInput(cat("this needs a newer jobdock than these hosts run: ", join(hosts, ", "),
                     "; upgrade or stop them first"));
}

}  // namespace jobdock::runner
