-- The jobs that wait for an idempotency key which another job holds. They are delayed for long, where any
-- release finds them, and `waiters:KEY` says where. `awaited` has each such key, by when it is worth a look.

local places = use('places')
local waiters = {}

local awaited_key = prefix .. 'awaited'
-- For when no host is left that wakes them.
local LONGEST_WAIT = 600 * 1000
-- For a holder that leaves without a word, as with its lease.
local LOOK_INTERVAL = 2000
local MAX_WAKES = 100

function waiters.add(queue, record, name)
  -- Its `max_age` runs from when it first fell due.
  local first_due = struct.unpack('<I6', record, 12)
  local due = now + LONGEST_WAIT
  record = stamp(due, 0) .. string.sub(record, 9, 11)
    .. struct.pack('<I6', first_due > 0 and first_due or due_of(record)) .. string.sub(record, 18)
  local counter = struct.unpack('>I6', delay(queue, {record})[2])
  redis.call('RPUSH', key('waiters', name), struct.pack('<Bc0I6I6', #queue, queue, due, counter))
  redis.call('ZADD', awaited_key, 'NX', digits(now + LOOK_INTERVAL), name)
  local label = use('fields').of(record).status_label
  if label then redis.call('SET', key('waits', label), digits(due), 'PX', LONGEST_WAIT) end
end

function waiters.is_waiting(label, due)
  return redis.call('GET', key('waits', label)) == digits(due)
end

function waiters.note_closed(name)
  redis.call('ZADD', awaited_key, 'XX', digits(now), name)
end

-- Returns what is left of `budget`.
local function wake(name, budget)
  local owner = redis.call('GET', key('key', name))
  local wanted = owner == DONE and budget or (owner and is_held(owner)) and 0 or 1
  while wanted > 0 and budget > 0 do
    local place = redis.call('LPOP', key('waiters', name))
    if not place then break end
    local queue, due, counter = struct.unpack('<Bc0I6I6', place)
    local record = places.take_delayed(queue, due, counter)
    if record then
      push(queue, {stamp(now, 0) .. string.sub(record, 9)})
      wanted = wanted - 1
    end
    budget = budget - 1
  end
  if redis.call('EXISTS', key('waiters', name)) == 0 then
    redis.call('ZREM', awaited_key, name)
  elseif budget > 0 then
    redis.call('ZADD', awaited_key, digits(now + LOOK_INTERVAL), name)
  end
  return budget - 1
end

-- Queues one job for each key that is free, and all for one that is kept. Returns the ms until the next look,
-- or -1.
function waiters.wake()
  local budget = MAX_WAKES
  for _, name in ipairs(redis.call('ZRANGE', awaited_key, '-inf', now, 'BYSCORE', 'LIMIT', 0, budget)) do
    if budget > 0 then budget = wake(name, budget) end
  end
  local next_look = redis.call('ZRANGE', awaited_key, 0, 0, 'WITHSCORES')[2]
  return next_look and math.max(0, next_look - now) or -1
end

return waiters
