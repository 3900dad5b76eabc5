-- A queue's `concurrency`. `calls:Q` has how many calls of handlers each lease may have under way.

local concurrency = {}

-- The calls that all other leases leave, and those that this one has.
function concurrency.room(queue, most, lease)
  local calls, own = redis.call('HGETALL', key('calls', queue)), 0
  for i = 1, #calls, 2 do
    if calls[i] == lease then own = tonumber(calls[i + 1]) else most = most - calls[i + 1] end
  end
  return most, own
end

-- Hosts that found no room sleep until then.
function concurrency.grant(queue, lease, calls, room, own)
  if calls == own then return end
  if calls > 0 then
    redis.call('HSET', key('calls', queue), lease, calls)
  else
    redis.call('HDEL', key('calls', queue), lease)
  end
  if own >= room and calls < room then wake_hosts(queue) end
end

return concurrency
