-- Sets one field of the watch, if the caller keeps it.
-- ARGV: the caller's id, field, value.
-- Returns nil if another has it, or 1.

if redis.call('HGET', watch_key, 'keeper') ~= ARGV[1] then return false end
redis.call('HSET', watch_key, ARGV[2], ARGV[3])
return 1
