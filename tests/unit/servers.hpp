// Fixtures that put the runner's own classes on real servers.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "model/record.hpp"
#include "model/text.hpp"
#include "redis/redis.hpp"
#include "sql/archiver.hpp"
#include "sql/failed_jobs.hpp"
#include "store/decisions.hpp"
#include "store/published_routes.hpp"
#include "store/work_list.hpp"
#include "support/database.hpp"
#include "support/redis.hpp"

namespace jobdock::runner {

using Strings = std::vector<std::string>;

// As a host does that has just reloaded.
inline void publish_routes(Redis& redis, const Routes& routes) {
  const Revision revision{revision_id(routes), routes};
  share_decisions(redis, {{routes_subject(revision.id), {.state = Decision::State::active, .is_new = true}}});
  offer_routes(redis, {revision, std::chrono::hours(1)});
}

class WithRedis : public testing::Test {
 protected:
  ServerAddress redis_address() const { return parse_redis_url(server.url(), {}); }

  Strings list(const std::string& name) {
    Strings entries;
    for (const Reply& entry : redis.command({"LRANGE", redis.key(name), "0", "-1"}).list) {
      entries.push_back(entry.text);
    }
    return entries;
  }

  void push(const std::string& name, const Strings& entries) {
    Words command{"RPUSH", redis.key(name)};
    command.insert(command.end(), entries.begin(), entries.end());
    redis.command(command);
  }

  Strings keys(const std::string& pattern) {
    Strings names;
    for (const Reply& name : redis.command({"KEYS", redis.key(pattern)}).list) names.push_back(name.text);
    return names;
  }

  static Strings data_of(const Strings& records) {
    Strings data;
    for (const std::string& record : records) data.emplace_back(decode_record(record).data);
    return data;
  }

  Strings waiting_data(const std::string& queue) { return data_of(list("waiting:" + queue)); }

  test::RedisServer server;
  Redis redis{redis_address(), "jobdock"};
};

// Runs once on MariaDB and once on SQLite.
class WithSql : public WithRedis, public testing::WithParamInterface<test::Engine> {
 protected:
  ServerAddress sql_address() const { return parse_database_url(sql->url(), {}); }

  // Newest first.
  std::vector<FailedJob> rows(const FailedFilter& filter = {}) {
    std::vector<FailedJob> all;
    failed_jobs.newest_first(
        filter, [&](std::span<const FailedJob> some) { all.insert(all.end(), some.begin(), some.end()); });
    return all;
  }

  void archive() {
    while (WorkList::dead(redis).depth() > 0) archive_failures(redis, failed_jobs, {});
  }

  std::unique_ptr<test::Database> sql = test::Database::create(GetParam());
  FailedJobs failed_jobs{sql_address()};
};

#define ON_BOTH_ENGINES(suite)                                                                    \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(test::Engine::mariadb, test::Engine::sqlite), \
                           [](const auto& test_case) { return test::name_of(test_case.param); })

inline void run_statements(test::Database& database, const std::string& text) {
  std::istringstream rest(text);
  for (std::string statement; std::getline(rest >> std::ws, statement, ';');) database.query(statement);
}

// A failure of the job "Send" on the queue "mail".
inline Failure failure_of(const std::string& key, const std::string& data = "{}") {
  return {.key = key,
          .failed_at_ms = 1'772'352'000'123,
          .job_id = "job-" + key,
          .job = "Send",
          .queue = "mail",
          .trace_id = "trace",
          .error = "refused",
          .data = data,
          .attempts = 3};
}

inline std::vector<Failure> numbered_failures(int count) {
  std::vector<Failure> failures;
  for (int number = 0; number < count; ++number) failures.push_back(failure_of(cat(number), cat(number)));
  return failures;
}

// "0", "1", and so on.
inline Strings numbers(int count) {
  Strings all;
  for (int number = 0; number < count; ++number) all.push_back(cat(number));
  return all;
}

}  // namespace jobdock::runner
