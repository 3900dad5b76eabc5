// The probe under three names. The recorded lineups list these handlers, so they must stay as they are.
#include "plugins/probe.hpp"

namespace {

struct Mail : probe::Probe {
  using Probe::Probe;
};

struct Charge : probe::Probe {
  using Probe::Probe;
};

struct Refund : probe::Probe {
  using Probe::Probe;
};

}  // namespace

JOBDOCK_PLUGIN(probe::version(), Mail, Charge, Refund)
