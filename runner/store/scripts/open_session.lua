-- Starts a new epoch for one queue under one lease, which fences off every earlier call.
-- ARGV: lease, epoch, queue.
-- Returns nil if the lease is lost, or the tokens of the jobs that it holds.

local lease, epoch, queue = ARGV[1], ARGV[2], ARGV[3]
if not is_current(lease, epoch, queue) then return false end
redis.call('HSET', key('epochs', lease), queue, epoch)
return redis.call('HKEYS', held_key(lease, queue))
