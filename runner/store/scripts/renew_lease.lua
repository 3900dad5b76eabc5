-- The heartbeat. A lease that ran out can still be renewed until a host reaps it.
-- ARGV: lease, its length in ms, the host's description, '1' if the lease is new, the host's identity.
-- Returns nil if the lease is lost.

local refusal = level_error()
if refusal then return refusal end

local lease = ARGV[1]
if ARGV[4] ~= '1' and redis.call('EXISTS', key('lease', lease)) == 0 then return false end
redis.call('SETNX', KEYS[1], 1)
redis.call('SET', key('lease', lease), ARGV[3])
redis.call('ZADD', moved_key('leases'), now + ARGV[2], lease)
-- A host that stops takes its entry out, so what remains is of those that died: the last 1,000, for a day.
redis.call('ZADD', hosts_key, digits(now), ARGV[5])
if ARGV[4] == '1' then
  trim_up_to(hosts_key, now - 24 * 3600 * 1000)
  redis.call('ZREMRANGEBYRANK', hosts_key, 0, -1001)
end
return 1
