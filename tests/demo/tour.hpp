#pragma once

#include <filesystem>
#include <span>

#include "demo/running_shop.hpp"

namespace demo {

// A scene places its own orders, sets the stand-ins as it needs them and leaves the queues empty, so that
// any of them can be played alone, or in any order.
struct Scene {
  const char* title;
  void (*play)(RunningShop& shop);
};

std::span<const Scene> scenes();

// Plays every scene and compares everyone's records; throws if anything is off. With `stay`, it then keeps
// the shop running until Ctrl-C.
void play_tour(const std::filesystem::path& project, bool stay);

}  // namespace demo
