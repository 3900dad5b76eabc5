// Which version of which plugin runs each job, under the current plan.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pool/dispatch/held_job.hpp"

namespace jobdock::runner {

using JobKinds = ByName<std::shared_ptr<JobKind>>;

class Handlers {
 public:
  // A job keeps its estimate from the last plan.
  void use(JobKinds kinds);
  // Asks the workers how they are. Returns whether a choice may have changed since the last call.
  bool refresh(Instant now);

  // Gives the job its kind and version, unless it has them from this plan and they can still run it.
  // Returns false if none can.
  bool choose(HeldJob& job);
  // The names of the jobs that can run.
  const std::vector<std::string>& runnable() const { return runnable_; }

 private:
  JobKinds kinds_;
  std::vector<std::string> runnable_;
  bool is_new_ = false;
};

}  // namespace jobdock::runner
