#include "config/cron.hpp"

#include <Poco/String.h>
#include <Poco/StringTokenizer.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace jobdock::runner {
namespace {

namespace chrono = std::chrono;

constexpr std::array<std::string_view, 12> month_names{"JAN", "FEB", "MAR", "APR", "MAY", "JUN",
                                                       "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"};
constexpr std::array<std::string_view, 7> weekday_names{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"};
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> shorthands{
    {{"@hourly", "0 * * * *"},
     {"@daily", "0 0 * * *"},
     {"@midnight", "0 0 * * *"},
     {"@weekly", "0 0 * * 0"},
     {"@monthly", "0 0 1 * *"},
     {"@yearly", "0 0 1 1 *"},
     {"@annually", "0 0 1 1 *"}}};

// A value that counts from the end of the month has this added: 0 for its last day, and a weekday for its
// last such day.
constexpr int64_t from_end = 32;

struct Field {
  enum class Last { none, day, weekday };

  std::string_view noun;
  int64_t min;
  int64_t max;
  std::span<const std::string_view> names;  // of the values from `min` on
  Last letter_l = Last::none;               // what L stands for

  // "1,5-9,*/15"
  std::bitset<64> parse(const std::string& text) const {
    std::bitset<64> values;
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = text.find(',', start);
      values |= parse_range(text.substr(start, end - start));
    }
    return values;
  }

  std::bitset<64> parse_range(const std::string& text) const {
    if (letter_l == Last::day && Poco::toUpper(text) == "L") return std::bitset<64>().set(from_end);
    if (letter_l == Last::weekday && text.size() > 1 && Poco::toUpper(text).ends_with('L')) {
      return std::bitset<64>().set(from_end + parse_value(text.substr(0, text.size() - 1)) % 7);
    }
    const size_t slash = text.find('/');
    const std::string range = text.substr(0, slash);
    const size_t dash = range.find('-');
    const bool has_step = slash != std::string::npos;
    const int64_t first = range == "*" ? min : parse_value(range.substr(0, dash));
    int64_t last = range == "*" || has_step ? max : first;
    if (dash != std::string::npos) last = parse_value(range.substr(dash + 1));
    // Sunday also ends the week.
    if (names.size() == weekday_names.size() && last == 0 && first > 0) last = max;
    if (last < first) refuse(text, "runs backwards; write two ranges, with a comma between them");

    const int64_t step = has_step ? parse_integer(text.substr(slash + 1)).value_or(0) : 1;
    // A longer step would not do what it seems to, as each field starts anew with the next.
    const int64_t span = max - min + 1;
    if (step < 1 || step > span) refuse(text, cat("needs a step from 1 to ", span));
    std::bitset<64> values;
    for (int64_t value = first; value <= last; value += step) values.set(value);
    return values;
  }

  int64_t parse_value(const std::string& text) const {
    const auto name = std::ranges::find(names, Poco::toUpper(text));
    const int64_t value =
        name != names.end() ? min + (name - names.begin()) : parse_integer(text).value_or(-1);
    if (value >= min && value <= max) return value;
    refuse(text,
           cat("must be a number from ", min, " to ", max, letter_l == Last::day ? ", or L for the last" : "",
               names.empty() ? "" : cat(", or a name from ", names.front(), " to ", names.back())));
  }

  [[noreturn]] void refuse(std::string_view text, std::string_view problem) const {
    throw BadInput(cat("the ", noun, " ", quote(text), " ", problem));
  }
};

std::vector<std::string> split_fields(std::string_view text) {
  if (text.starts_with('@')) {
    const auto* found =
        std::ranges::find_if(shorthands, [&](const auto& entry) { return entry.first == text; });
    if (found == shorthands.end()) throw BadInput(unknown_name("shorthand", text, names_of(shorthands)));
    text = found->second;
  }
  const Poco::StringTokenizer fields(std::string(text), " \t", Poco::StringTokenizer::TOK_IGNORE_EMPTY);
  if (fields.count() != 5) {
    throw BadInput(
        cat(quote(text), " has ", plural(static_cast<int64_t>(fields.count()), "field"),
            R"(; write five, for minute, hour, day of the month, month and day of the week, as in )",
            R"("30 2 * * *")"));
  }
  return {fields.begin(), fields.end()};
}

}  // namespace

Cron::Cron(std::string_view text) {
  const std::vector<std::string> fields = split_fields(text);
  minutes_ = Field{"minute", 0, 59}.parse(fields[0]);
  hours_ = Field{"hour", 0, 23}.parse(fields[1]);
  days_ = Field{"day of the month", 1, 31, {}, Field::Last::day}.parse(fields[2]);
  months_ = Field{"month", 1, 12, month_names}.parse(fields[3]);
  weekdays_ = Field{"day of the week", 0, 7, weekday_names, Field::Last::weekday}.parse(fields[4]);
  if (weekdays_[7]) weekdays_.set(0);
  fixed_times_ = !fields[0].starts_with('*') && !fields[1].starts_with('*');
  either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');
  if (!has_a_date()) {
    throw BadInput(cat(quote(text), " would never tick, since none of its months has such a day"));
  }
}

int64_t Cron::next(int64_t after_ms, const Zone& zone) const {
  for (int64_t from = after_ms + 1;;) {
    const Zone::Period period = zone.period_at(from);
    int64_t local = from + period.offset_ms;
    if (fixed_times_) {
      // Going on from where the clocks stood before the change takes in skipped times, and no repeated one.
      const int64_t reached = period.begin_ms + period.offset_before_ms;
      local = from == period.begin_ms ? reached : std::max(local, reached);
    }
    const int64_t tick = std::max(first_match(local) - period.offset_ms, period.begin_ms);
    if (tick < period.end_ms) return tick;
    from = period.end_ms;
  }
}

std::optional<int64_t> Cron::last(int64_t after_ms, int64_t until_ms, const Zone& zone) const {
  int64_t tick = next(after_ms, zone);
  if (tick > until_ms) return std::nullopt;
  // A search by halves: no tick lies after `end` and up to until_ms.
  for (int64_t end = until_ms; tick < end;) {
    const int64_t middle = tick + (end - tick) / 2;
    if (const int64_t later = next(middle, zone); later <= end) {
      tick = later;
    } else {
      end = middle;
    }
  }
  return tick;
}

// The calendar repeats after 28 years, but for the turn of a century.
bool Cron::has_a_date() const {
  const chrono::sys_days end = chrono::year(2028) / 1 / 1;
  for (chrono::sys_days day = chrono::year(2000) / 1 / 1; day < end; day += chrono::days(1)) {
    if (ticks_on(day)) return true;
  }
  return false;
}

bool Cron::ticks_on(chrono::sys_days day) const {
  const chrono::year_month_day date(day);
  const chrono::days left = (date.year() / date.month() / chrono::last).day() - date.day();
  const unsigned weekday = chrono::weekday(day).c_encoding();
  const bool on_day =
      days_[static_cast<unsigned>(date.day())] || (days_[from_end] && left == chrono::days(0));
  const bool on_weekday = weekdays_[weekday] || (weekdays_[from_end + weekday] && left < chrono::weeks(1));
  return months_[static_cast<unsigned>(date.month())] &&
         (either_day_ ? on_day || on_weekday : on_day && on_weekday);
}

// At or after that time.
int64_t Cron::first_match(int64_t local_ms) const {
  auto time = chrono::ceil<chrono::minutes>(chrono::sys_time<Millis>(Millis(local_ms)));
  while (true) {
    const chrono::sys_days day = chrono::floor<chrono::days>(time);
    const int64_t minute = (time - day).count();
    if (!ticks_on(day)) {
      time = day + chrono::days(1);
    } else if (!hours_[minute / 60]) {
      time += chrono::minutes(60 - minute % 60);
    } else if (!minutes_[minute % 60]) {
      time += chrono::minutes(1);
    } else {
      return Millis(time.time_since_epoch()).count();
    }
  }
}

}  // namespace jobdock::runner
