// The demo's scenes. Each places its own orders, sets the stand-ins as it needs them and leaves the
// queues empty, so that any of them can be played alone, or in any order.
#pragma once

#include <span>

#include "demo/stage.hpp"

namespace demo {

struct Scene {
  const char* title;
  void (*play)(Stage& stage);
};

std::span<const Scene> scenes();

}  // namespace demo
