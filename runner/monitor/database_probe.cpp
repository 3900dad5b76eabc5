#include "monitor/database_probe.hpp"

#include "model/errors.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

constexpr Millis probe_interval = std::chrono::seconds(1);

void touch(Database& database, const std::stop_token& stop) {
  database.query({cat("SELECT ", database.dialect().column("MAX(id)"), " FROM ", database.table())}, 1, stop);
}

}  // namespace

DatabaseProbe::DatabaseProbe(const Setup& setup, CurrentBindings bindings, const Log& log)
    : bindings_(std::move(bindings)), failed_jobs_(setup.database, failed_jobs_table) {
  if (setup.outbox) outbox_.emplace(*setup.outbox, outbox_table);
  loop_.emplace(log, "probing SQL", [this](const std::stop_token& stop) { step(stop); });
}

std::vector<HostReading> DatabaseProbe::readings() const {
  const std::scoped_lock lock(mutex_);
  return readings_;
}

void DatabaseProbe::step(const std::stop_token& stop) {
  const std::shared_ptr<const Bindings> bindings = bindings_();
  std::vector<HostReading> readings;
  for (const auto& [name, rule] : bindings->alerts.rules) {
    if (rule.kind == AlertRule::Kind::unreachable && rule.covers("sql"))
      readings.push_back(read_reach(name, stop));
    if (rule.kind != AlertRule::Kind::dead_letters) continue;
    const size_t before = readings.size();
    try {
      for (const std::string& queue : rule.subjects.empty() ? Names{""} : rule.subjects) {
        readings.push_back({name, queue, count_dead_letters(queue, stop)});
      }
    } catch (const Outage&) {
      // With no reading, the rule's incidents stay as they are.
      readings.resize(before);
    }
  }
  if (const std::scoped_lock lock(mutex_); !stop.stop_requested()) readings_ = std::move(readings);
  sleep_for(stop, probe_interval);
}

HostReading DatabaseProbe::read_reach(const std::string& rule, const std::stop_token& stop) try {
  touch(failed_jobs_, stop);
  if (outbox_) touch(*outbox_, stop);
  return {rule, "sql"};
} catch (const Outage& error) {
  return {rule, "sql", 1, clip(error.what(), 300)};
}

// Of all queues, if it is empty.
int64_t DatabaseProbe::count_dead_letters(const std::string& queue, const std::stop_token& stop) {
  const Dialect dialect = failed_jobs_.dialect();
  Sql sql{cat("SELECT ", dialect.column("COUNT(*)"), " FROM jobdock_failed_jobs WHERE dead_letter = 1")};
  if (!queue.empty()) sql = {cat(sql.text, " AND queue = ", dialect.exact_value()), {queue}};
  return to_integer(failed_jobs_.query(sql, 1, stop).at(0).at(0));
}

}  // namespace jobdock::runner
