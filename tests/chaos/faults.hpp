#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "chaos/history.hpp"
#include "chaos/load.hpp"
#include "chaos/program_watch.hpp"
#include "chaos/site.hpp"
#include "chaos/small_disk.hpp"

namespace jobdock::chaos {

// A second of load, with one fault in the midst of it: all that the fault may touch.
struct Round {
  Site& site;
  const SmallDisk& redis_disk;
  const std::deque<SmallDisk>& host_disks;
  const ProgramWatch& programs;
  Load& load;
  std::shared_future<void> sending;  // of this round's jobs
  History& history;                  // in which the fault notes what it may excuse
  uint64_t pick = 0;                 // chooses the victim, or the length of an outage

  size_t host() const { return pick % Site::host_count; }
};

struct Fault {
  std::string_view name;
  // Breaks something and mends it. Throws std::runtime_error if jobs stall meanwhile that should go on.
  void (*strike)(const Round& round);
  uint64_t pick = 0;
  Clock::duration delay{0};  // from the start of its round
};

std::vector<std::string> fault_names();

// Each of the named kinds comes once, in random order, before any comes again.
std::vector<Fault> schedule(const std::vector<std::string>& names, size_t count, uint64_t seed);

}  // namespace jobdock::chaos
