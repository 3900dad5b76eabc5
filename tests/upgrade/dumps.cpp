#include "upgrade/dumps.hpp"

#include <array>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>

namespace jobdock::test {
namespace {

using Strings = std::vector<std::string>;

constexpr std::string_view statement_end = ";\n";

std::string line_for_redis_cli(const std::string& command, const std::string& key, const Strings& values) {
  std::string line = command + " \"" + key + '"';
  for (const std::string& value : values) {
    line += " \"";
    for (const char byte : value) {
      std::array<char, 5> text{byte};
      if (byte == '"' || byte == '\\') text = {'\\', byte};
      if (byte < ' ' || byte > '~') {
        std::snprintf(text.data(), text.size(), "\\x%02x", static_cast<unsigned char>(byte));
      }
      line += text.data();
    }
    line += '"';
  }
  return line + '\n';
}

std::string dump_key(const RedisServer& redis, const std::string& key) {
  const std::string type = redis.call({"TYPE", key});
  if (type == "string") return line_for_redis_cli("SET", key, {redis.call({"GET", key}).get<std::string>()});
  if (type == "list") return line_for_redis_cli("RPUSH", key, redis.call({"LRANGE", key, "0", "-1"}));
  if (type == "hash") return line_for_redis_cli("HSET", key, redis.call({"HGETALL", key}));
  if (type == "set") return line_for_redis_cli("SADD", key, redis.call({"SMEMBERS", key}));
  // Backwards, each score comes before its member.
  const Strings members = redis.call({"ZRANGE", key, "0", "-1", "WITHSCORES"});
  return line_for_redis_cli("ZADD", key, {members.rbegin(), members.rend()});
}

std::string joined(const Strings& parts) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ", ") + part;
  return text;
}

// `column_query` lists the columns that are not generated.
std::string dump_rows(Database& database, const std::string& table, const std::string& column_query) {
  Strings columns;
  Strings quoted;
  for (const Strings& row : database.query(column_query)) {
    columns.push_back(row.at(0));
    quoted.push_back("QUOTE(" + row.at(0) + ")");
  }
  std::string dump;
  for (const Strings& row : database.query("SELECT " + joined(quoted) + " FROM " + table)) {
    dump += "INSERT INTO " + table + " (" + joined(columns) + ")\n  VALUES (" + joined(row) + ")";
    dump += statement_end;
  }
  return dump;
}

}  // namespace

std::string dump_redis(const RedisServer& redis) {
  std::string dump;
  for (const std::string& key : redis.call({"KEYS", "*"}).get<std::set<std::string>>()) {
    dump += dump_key(redis, key);
    const int64_t left_ms = redis.call({"PTTL", key});
    if (left_ms >= 0) dump += line_for_redis_cli("PEXPIRE", key, {std::to_string(left_ms)});
  }
  return dump;
}

void load_redis(const RedisServer& redis, const std::string& dump) {
  const Exit exit = run({.arguments = {"redis-cli", "-u", redis.url(), "--no-raw"}, .input = dump});
  const bool refused =
      exit.out.find("(error)") != std::string::npos || exit.out.find("Invalid") != std::string::npos;
  if (exit.code != 0 || refused) throw RedisError("the dump was not loaded: " + exit.out + exit.err);
}

std::string dump_tables(Database& database, Engine engine) {
  std::string dump;
  if (engine == Engine::mariadb) {
    for (const Strings& row : database.query("SHOW TABLES")) {
      const std::string& table = row.at(0);
      const std::string create = database.query("SHOW CREATE TABLE " + table).at(0).at(1);
      // MySQL wants the brackets.
      dump.append(std::regex_replace(create, std::regex(R"(uuid\(\))"), "($&)")).append(statement_end);
      dump += dump_rows(database, table, "SHOW COLUMNS FROM " + table + " WHERE Extra NOT LIKE '%GENERATED'");
    }
    return dump;
  }
  for (const Strings& row :
       database.query("SELECT name, sql FROM sqlite_master WHERE name LIKE 'jobdock%'")) {
    dump.append(row.at(1)).append(statement_end);
    const std::string columns = "SELECT name FROM pragma_table_info('" + row.at(0) + "')";
    if (row.at(1).starts_with("CREATE TABLE")) dump += dump_rows(database, row.at(0), columns);
  }
  return dump;
}

void load_tables(Database& database, const std::string& dump) {
  for (size_t start = 0, end = 0; (end = dump.find(statement_end, start)) != std::string::npos;) {
    database.query(dump.substr(start, end - start));
    start = end + statement_end.size();
  }
}

}  // namespace jobdock::test
