#pragma once

#include "chaos/checker.hpp"

namespace jobdock::chaos {

// Holds the runs, which are in order of job and then of time, to the rules of rules.json. A Redis that goes
// back to a snapshot forgets what is running, and brings back jobs that have ended, so what that touches is
// left out.
void check_rules(const History& history, Verdict& verdict);

}  // namespace jobdock::chaos
