#include "store/required_commands.hpp"

#include "model/text.hpp"
#include "store/handshake.hpp"

namespace jobdock::runner {
namespace {

// Each command with its least number of arguments. tests/system/hosted_redis_test.cpp compares the list with
// the sources.
constexpr const char* commands =
    "APPEND 2 BLMOVE 5 BLPOP 2 DEL 1 EVALSHA 2 EXISTS 1 EXPIRE 2 GET 1 GETDEL 1 HDEL 2 HEXISTS 2 HGET 2 "
    "HGETALL 1 HINCRBY 3 HKEYS 1 HLEN 1 HMGET 2 HSET 3 HSETNX 3 HVALS 1 LINDEX 2 LLEN 1 LPOP 1 LPUSH 2 "
    "LRANGE 3 LSET 3 LTRIM 3 MSETNX 2 PERSIST 1 PEXPIRE 2 PTTL 1 PUBLISH 2 RENAMENX 2 RPUSH 2 SADD 2 SET 2 "
    "SETNX 2 SISMEMBER 2 SMEMBERS 1 SRANDMEMBER 1 SREM 2 SUBSCRIBE 1 TIME 0 ZADD 3 ZCARD 1 ZCOUNT 3 "
    "ZRANGE 3 ZREM 2 ZREMRANGEBYRANK 3 ZSCORE 2";

// It runs none of them, and has no prelude, since that needs one. Every argument is a name in the namespace,
// which serves as a key and as a channel. The check raises an error for a command that does not exist.
constexpr const char* check_script = R"(#!lua flags=no-writes
local missing = {}
-- Connecting has used GET, so a server that fails here has no ACL to ask.
if not pcall(function() assert(redis.acl_check_cmd('GET', KEYS[1])) end) then return missing end
for name, count in string.gmatch(ARGV[1], '(%u+) (%d)') do
  local words = {name}
  for at = 1, count do words[at + 1] = ARGV[2] end
  local exists, allowed = pcall(redis.acl_check_cmd, unpack(words))
  if not (exists and allowed) then missing[#missing + 1] = name end
end
return missing)";

}  // namespace

void require_commands(Redis& redis) try {
  const Reply reply =
      redis.command({"EVAL", check_script, "1", redis.key("format"), commands, redis.key("bell:")});
  std::vector<std::string> missing;
  for (const Reply& name : reply.list) missing.push_back(name.text);
  if (missing.empty()) return;
  throw UnsupportedRedis(cat(
      "Redis lacks these commands, or its ACL forbids them or their keys and channels: ", join(missing, ", "),
      "; a host needs them all, and docs/deployment.md has its ACL"));
} catch (const RedisRefusal& refusal) {
  throw UnsupportedRedis(
      cat(refusal.what(), "; jobdock needs EVAL, with the Lua scripts of Redis 7.0 or later"));
}

}  // namespace jobdock::runner
