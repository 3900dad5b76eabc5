-- Keeps the list of the queues that a reload has removed, and that still hold jobs.
-- ARGV: the name and config of each removed queue that the caller knows of.
-- Returns the name and config of each on the list.

local removed_key, configs = prefix .. 'removed', {}
local listed = redis.call('HGETALL', removed_key)
for _, entries in ipairs({ARGV, listed}) do
  for i = 1, #entries, 2 do configs[entries[i]] = entries[i + 1] end
end

local leases = redis.call('ZRANGE', moved_key('leases'), 0, -1)

local function holds_jobs(queue)
  local places = {key('waiting', queue), key('delayed', queue), key('parked', queue)}
  for _, lease in ipairs(leases) do places[#places + 1] = held_key(lease, queue) end
  return redis.call('EXISTS', unpack(places)) > 0
end

for queue, config in pairs(configs) do
  if holds_jobs(queue) then
    redis.call('HSETNX', removed_key, queue, config)
  else
    redis.call('HDEL', removed_key, queue)
  end
end
return redis.call('HGETALL', removed_key)
