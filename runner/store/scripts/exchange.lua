-- All that a host does with a queue under its lease, in one step. exchange/ has the three parts.
-- ARGV: lease, epoch, queue; the three lists of acknowledge; the list of acquire_keys; the four of claim.
-- Returns nil if the lease is lost, or {the result of acquire_keys, that of claim}.

local lease, epoch, queue = ARGV[1], ARGV[2], ARGV[3]
if not is_current(lease, epoch, queue) then return false end

local held = held_key(lease, queue)
acknowledge(queue, held, ARGV[4], ARGV[5], ARGV[6])
local key_states = acquire_keys(queue, held, ARGV[7])
return {key_states, claim(queue, held, tonumber(ARGV[8]), tonumber(ARGV[9]), ARGV[10] / 1000, ARGV[11])}
