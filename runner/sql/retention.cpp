#include "sql/retention.hpp"

#include <algorithm>

#include "model/failure.hpp"
#include "model/text.hpp"
#include "sql/failed_row.hpp"
#include "sql/page.hpp"
#include "store/keys.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

constexpr Millis sweep_interval = std::chrono::minutes(10);

// A key that a row blocks would wait for ever without it.
std::vector<int64_t> without_blockers(Redis& redis, const ByName<int64_t>& rows) {
  const std::vector<std::string_view> markers = names_of(rows);
  const Names blockers = blockers_among(redis, {markers.begin(), markers.end()});
  std::vector<int64_t> ids;
  for (const auto& [marker, id] : rows) {
    if (!blockers.contains(marker)) ids.push_back(id);
  }
  return ids;
}

}  // namespace

RetentionEnforcer::RetentionEnforcer(Redis& redis, const Setup& setup, const Log& log)
    : redis_(redis),
      database_(setup.database, failed_jobs_table),
      retention_(setup.retention),
      log_(log),
      loop_(log, "the retention of failed rows", [this](const std::stop_token& stop) {
        sweep(stop);
        sleep_for(stop, sweep_interval);
      }) {}

// Ids rise with time, so it reads pages from the oldest row on, until one has only young rows. That needs no
// index, holds no lock for long, and costs little however many young rows there are.
void RetentionEnforcer::sweep(const std::stop_token& stop) {
  // The clock that dated the rows. This host's may be wrong.
  const int64_t now_ms = read_clock_ms(redis_);
  const auto cutoff = [&](Millis keep) { return to_sql_time(keep == Millis(0) ? 0 : now_ms - keep.count()); };
  const std::vector<std::string> cutoffs{cutoff(retention_.failed), cutoff(retention_.dead_letters)};
  const Dialect dialect = database_.dialect();

  size_t deleted = 0;
  for (int64_t after = 0;;) {
    const std::vector<SqlRow> page =
        database_.query({cat("SELECT ", dialect.column("id"), ", ", dialect.column("failed_at < ?"), ", ",
                             dialect.column("failure_key"), " FROM ", database_.table(), " WHERE id > ",
                             after, " ORDER BY id LIMIT ", max_page_rows),
                         {std::ranges::max(cutoffs)}},
                        3, stop);
    ByName<int64_t> old_rows;  // by marker
    for (const SqlRow& row : page) {
      if (to_integer(row[1]) != 0) old_rows[marker_of({.key = row[2]})] = to_integer(row[0]);
    }
    if (old_rows.empty()) break;
    const std::vector<int64_t> old = without_blockers(redis_, old_rows);
    if (!old.empty())
      deleted += database_.execute(
          {cat(dialect.delete_where(database_.table()), id_in(old),
               " AND (dead_letter = 0 AND failed_at < ? OR dead_letter <> 0 AND failed_at < ?)"),
           cutoffs},
          stop);
    after = to_integer(page.back()[0]);
    if (stop.stop_requested()) break;
  }
  if (deleted > 0) log_.info("failed rows expired", {{"rows", deleted}});
}

}  // namespace jobdock::runner
