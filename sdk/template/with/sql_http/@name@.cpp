#include <jobdock/database.hpp>
#include <jobdock/http.hpp>

struct @Name@Data {
  int64_t order_id;
  JOBDOCK_FIELDS(order_id)
};

struct @Name@ {
  explicit @Name@(const jobdock::Context& context)
      : database(jobdock::Settings(context.settings(), {"database", "url", "headers", "timeout", "ca_file"})
                     .text("database")),
        erp("the ERP", context.settings()) {}

  jobdock::Outcome run(jobdock::Job& job) try {
    const int64_t id = job.data<@Name@Data>().order_id;
    const auto rows = database.query("SELECT total, note FROM orders WHERE id = ?", {id});
    if (rows.empty()) return jobdock::discard("the order is gone");
    return erp.post(job, {{"id", id}, {"total", rows[0].decimal(0, 2)}, {"note", rows[0].text_or_null(1)}});
  } catch (const jobdock::sql::Unreachable& outage) {
    return jobdock::postpone(outage.what(), std::chrono::seconds(5));
  }

  jobdock::sql::Database database;
  jobdock::http::Service erp;
};

JOBDOCK_PLUGIN("1.0.0", @Name@)
