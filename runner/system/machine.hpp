// This machine's name and clock, and the host's use of its memory.
#pragma once

#include <unistd.h>

#include <array>
#include <chrono>
#include <climits>
#include <cstdint>
#include <string>

#include "model/text.hpp"
#include "model/units.hpp"

namespace jobdock::runner {

inline std::string machine_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size());
  return name.data();
}

// "hostname:pid".
inline std::string host_name() {
  return cat(machine_name(), ":", getpid());
}

// Unix time by this machine's clock, for what cannot ask Redis.
inline int64_t machine_time_ms() {
  return std::chrono::floor<Millis>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Call it before the first thread starts.
void limit_reserved_memory();

// The allocator keeps what is freed, unless it lies at the end of a heap.
void return_free_memory();

}  // namespace jobdock::runner
