-- Sets a control that every host reads with its next claim.
-- ARGV: queue, 'paused' or 'workers', the value; '0' removes it.

local queue, field, value = ARGV[1], ARGV[2], ARGV[3]
if value == '0' then
  redis.call('HDEL', key('queue', queue), field)
  if field == 'paused' then use('breaker').close(queue) end
else
  redis.call('HSET', key('queue', queue), field, value)
end
wake_hosts(queue)
