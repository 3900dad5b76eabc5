-- The heartbeat. A lease that ran out can still be renewed until a host reaps it.
-- ARGV: lease, its length in ms, the host's description, '1' if the lease is new.
-- Returns nil if the lease is lost, or the revision of the routes, '' if there are none.

local refusal = level_error()
if refusal then return refusal end

local lease = ARGV[1]
if ARGV[4] ~= '1' and redis.call('EXISTS', key('lease', lease)) == 0 then return false end
redis.call('SETNX', KEYS[1], 1)
redis.call('SET', key('lease', lease), ARGV[3])
redis.call('ZADD', moved_key('leases'), now + ARGV[2], lease)
return redis.call('HGET', routes_key, 'revision') or ''
