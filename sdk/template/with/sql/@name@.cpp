#include <jobdock/database.hpp>
#include <jobdock/settings.hpp>

struct @Name@Data {
  int64_t order_id;
  JOBDOCK_FIELDS(order_id)
};

struct @Name@ {
  explicit @Name@(const jobdock::Context& context)
      : database(jobdock::Settings(context.settings(), {"database"}).text("database")) {}

  // A job can run more than once. To write to the database exactly once, see Once in jobdock/sql.hpp.
  jobdock::Outcome run(jobdock::Job& job) try {
    const int64_t id = job.data<@Name@Data>().order_id;
    const auto rows = database.query("SELECT total, note FROM orders WHERE id = ?", {id});
    if (rows.empty()) return jobdock::discard("the order is gone");
    return jobdock::done({{"total", rows[0].decimal("total", 2)}, {"note", rows[0].text_or_null("note")}});
  } catch (const jobdock::sql::Unreachable& outage) {
    return jobdock::postpone(outage.what(), std::chrono::seconds(5));
  }

  jobdock::sql::Database database;
};

JOBDOCK_PLUGIN("1.0.0", @Name@)
