#pragma once

#include <filesystem>

namespace demo {

// Plays every scene and checks the books; throws if anything is off. With `stay`, it then keeps the shop
// running until Ctrl-C.
void play_tour(const std::filesystem::path& project, bool stay);

}  // namespace demo
