-- Sets one field of the monitoring's state, if the caller has the lead.
-- ARGV: the caller's id, field, value.
-- Returns nil if another has it, or 1.

if redis.call('HGET', lead_key, 'keeper') ~= ARGV[1] then return false end
redis.call('HSET', lead_key, ARGV[2], ARGV[3])
return 1
