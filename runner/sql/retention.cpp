#include "sql/retention.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "sql/failed_row.hpp"
#include "sql/page.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

constexpr Millis sweep_interval = std::chrono::minutes(10);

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
        database_.query({cat("SELECT ", dialect.column("id"), ", ", dialect.column("failed_at < ?"), " FROM ",
                             database_.table(), " WHERE id > ", after, " ORDER BY id LIMIT ", max_page_rows),
                         {std::ranges::max(cutoffs)}},
                        2, stop);
    std::vector<int64_t> old;
    for (const SqlRow& row : page) {
      if (to_integer(row[1]) != 0) old.push_back(to_integer(row[0]));
    }
    if (old.empty()) break;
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
