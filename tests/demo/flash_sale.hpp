#pragma once

#include <filesystem>

namespace demo {

struct SaleOptions {
  int attempts = 10'000;
  int units = 2'000;
  int attempts_per_second = 3'000;
  int doubles_percent = 10;  // of the attempts repeat the one before
  int dirty_percent = 1;     // of the buyers are unknown to the database
  bool mariadb = false;
  bool kill_host = true;
};

// Plays a flash sale on two hosts and compares everyone's records; throws if anything is off.
void play_flash_sale(const std::filesystem::path& project, const SaleOptions& options);

}  // namespace demo
