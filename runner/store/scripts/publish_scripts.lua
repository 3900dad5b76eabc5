-- Leaves scripts in Redis for the PHP package, unless a later release has left its own.
-- ARGV: fields and values of `scripts`.

local scripts_key = prefix .. 'scripts'
if tonumber(redis.call('HGET', scripts_key, 'level') or 0) <= LEVEL then
  redis.call('HSET', scripts_key, 'level', LEVEL, unpack(ARGV))
end
