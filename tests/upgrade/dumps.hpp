// What a server holds, as text that a person can read and a later server can load.
#pragma once

#include <string>

#include "support/database.hpp"
#include "support/redis.hpp"

namespace jobdock::test {

// Commands for redis-cli. A key keeps the time that it had left.
std::string dump_redis(const RedisServer& redis);
void load_redis(const RedisServer& redis, const std::string& dump);

std::string dump_tables(Database& database, Engine engine);
void load_tables(Database& database, const std::string& dump);

}  // namespace jobdock::test
