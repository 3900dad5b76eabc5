-- Remembers the last compensated jobs that were retried by force, for their dead letters.
-- ARGV: for each job, its field (intake/retry/compensated_job.cpp) and its name.

local MAX_KEPT = 100000
local forced, order = prefix .. 'forced', key('forced', 'order')

for i = 1, #ARGV, 2 do
  if redis.call('HSET', forced, ARGV[i], ARGV[i + 1]) == 1
    and redis.call('RPUSH', order, ARGV[i]) > MAX_KEPT then
    redis.call('HDEL', forced, redis.call('LPOP', order))
  end
end
