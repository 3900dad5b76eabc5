#pragma once

#include <cstdint>
#include <string>

#include "sql/failed_jobs.hpp"

namespace jobdock::runner {

struct CausesOptions {
  int64_t offset = 0;
  bool mix = false;  // tell each cause's errors apart by their codes, at a query or two for each
};

// The selected rows grouped by cause, as JSON, with what a later retry or forget needs to cover just these
// rows. The filter's limit counts causes.
std::string causes_json(FailedJobs& failed_jobs, FailedFilter filter, const CausesOptions& options);

}  // namespace jobdock::runner
