-- Takes or keeps the lead of the monitoring, unless another host took its turn lately.
-- ARGV: the caller's id, the ms for which a turn keeps others out.
-- Returns nil if another has it, or {now, ms since the last turn, whether that was the caller's}.

local state = redis.call('HMGET', lead_key, 'keeper', 'turn')
local leader, elapsed = state[1] or '', now - (state[2] or 0)
-- A clock that was set back must not leave the lead with a dead host.
if leader ~= '' and leader ~= ARGV[1] and math.abs(elapsed) < tonumber(ARGV[2]) then return false end
redis.call('HSET', lead_key, 'keeper', ARGV[1], 'turn', now)
return {now, math.max(0, elapsed), leader == ARGV[1] and 1 or 0}
