#pragma once

#include <bitset>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "config/zone.hpp"

namespace jobdock::runner {

// The five fields of a crontab line. Its ticks are in Unix ms.
//
// Where clocks change, an entry whose minute or hour starts with * ticks whenever they show a match. Any
// other ticks once for each time that it names: at the first of two, and for one that is skipped, at the
// change.
class Cron {
 public:
  // "30 2 * * MON-FRI", or a shorthand such as "@daily". Throws BadInput, also if it could never tick.
  explicit Cron(std::string_view text);

  // The first tick after that time.
  int64_t next(int64_t after_ms, const Zone& zone) const;
  // The last tick after the one time, and not after the other. Its cost does not grow with the span.
  std::optional<int64_t> last(int64_t after_ms, int64_t until_ms, const Zone& zone) const;

 private:
  bool has_a_date() const;
  bool ticks_on(std::chrono::sys_days day) const;
  int64_t first_match(int64_t local_ms) const;

  std::bitset<64> minutes_;
  std::bitset<64> hours_;
  std::bitset<64> days_;
  std::bitset<64> months_;
  std::bitset<64> weekdays_;  // Sunday is 0
  bool either_day_ = false;   // it is enough that the day of the month or of the week matches
  bool fixed_times_ = false;
};

}  // namespace jobdock::runner
