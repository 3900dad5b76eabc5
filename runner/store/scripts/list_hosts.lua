-- ARGV: '1' to add the heartbeats.
-- Returns the time; {lease, description} for each host whose lease has not run out; and each identity
-- with the time of its last heartbeat, of the last day.

local hosts = {}
for _, lease in ipairs(redis.call('ZRANGE', moved_key('leases'), '(' .. now, '+inf', 'BYSCORE')) do
  local description = redis.call('GET', key('lease', lease))
  if description then hosts[#hosts + 1] = {lease, description} end
end
if ARGV[1] ~= '1' then return {now, hosts, {}} end
local since = digits(now - 24 * 3600 * 1000)
return {now, hosts, redis.call('ZRANGE', hosts_key, since, '+inf', 'BYSCORE', 'WITHSCORES')}
