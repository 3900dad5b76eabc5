-- Takes or keeps the watch, unless another host took its turn lately.
-- ARGV: the caller's id, the ms for which a turn keeps others out.
-- Returns nil if another has it, or {now, ms since the last turn, whether that was the caller's}.

local state = redis.call('HMGET', watch_key, 'keeper', 'turn')
local keeper, elapsed = state[1] or '', now - (state[2] or 0)
-- A clock that was set back must not leave the watch with a dead host.
if keeper ~= '' and keeper ~= ARGV[1] and math.abs(elapsed) < tonumber(ARGV[2]) then return false end
redis.call('HSET', watch_key, 'keeper', ARGV[1], 'turn', now)
return {now, math.max(0, elapsed), keeper == ARGV[1] and 1 or 0}
