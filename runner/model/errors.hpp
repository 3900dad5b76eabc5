// The kinds of failure that callers tell apart. The CLI maps them to exit codes, and HTTP to statuses.
#pragma once

#include <stdexcept>

namespace jobdock::runner {

// The caller's input or config is wrong, and trying it again cannot help.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Malformed : BadInput {
  using BadInput::BadInput;
};

struct TooLarge : BadInput {
  using BadInput::BadInput;
};

struct NotFound : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The request is well formed, but the present state does not allow it.
struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A change was given up before it took effect.
struct Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("the host is stopping") {}
};

// Redis or SQL cannot do the work now; it may later.
struct Outage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace jobdock::runner
