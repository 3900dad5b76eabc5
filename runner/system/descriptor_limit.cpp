#include "system/descriptor_limit.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <system_error>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

constexpr rlim_t spare_descriptors = 64;

rlim_t descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

}  // namespace

// The kernel hands out the lowest number that is free, so all below `fd` were in use.
bool is_spare_descriptor(int fd) {
  const rlim_t limit = descriptor_limit();
  return static_cast<rlim_t>(fd) >= limit - std::min(spare_descriptors, limit / 4);
}

void throw_descriptor_limit() {
  throw std::system_error(EMFILE, std::generic_category(),
                          cat("the limit of ", descriptor_limit(), " file descriptors is reached; raise ",
                              "`ulimit -n` or the unit's LimitNOFILE, or serve fewer queues with --queues"));
}

}  // namespace jobdock::runner
