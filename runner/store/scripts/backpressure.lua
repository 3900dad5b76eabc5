-- While Redis is full, pauses each queue whose jobs emit events faster than those are worked off, and resumes
-- it once they are. For as long as the key `full` exists, acknowledge.lua notes which event's jobs emit which
-- event, and on which queue.
-- ARGV: '1' if Redis is full, or '0'; then, if it is, the event and the queue of each listener.
-- Returns four lists of queues: those that it paused; those that it resumed; the congested ones, which are
--   long, and do not wait for the inbox; and those of them that it has not named before.

local full_key, emits_key, is_full = prefix .. 'full', prefix .. 'emits', ARGV[1] == '1'
local SLACK_BYTES = 1024 * 1024
-- A value of `paused`, which its readers take for a number. An operator's pause is 1, and is left alone.
local BY_THIS_SCRIPT = '2'

-- A backlog's count, and its bytes as estimated from the entries at its ends. Some services have no MEMORY.
local function list_size(list)
  local count = redis.call('LLEN', list)
  if count == 0 then return 0, 0 end
  return count, count * (#redis.call('LINDEX', list, 0) + #redis.call('LINDEX', list, -1)) / 2
end

local function delayed_size(queue)
  local count = redis.call('ZCARD', key('delayed', queue))
  return count, count == 0 and 0 or count * #redis.call('ZRANGE', key('delayed', queue), -1, -1)[1]
end

local function is_long(list)
  return select(2, list_size(list)) > SLACK_BYTES
end

local inbox_is_long = is_full and is_long(inbox_key)

-- How much a backlog has grown since Redis became full, where 1 is all that is allowed. What was in the inbox
-- by then is not held against it.
local function growth(field, count, bytes)
  redis.call('HSETNX', full_key, field, count)
  local added = count - redis.call('HGET', full_key, field)
  return added <= 0 and 0 or bytes * added / count / (SLACK_BYTES + bytes / 32)
end

local function queue_growth(queue)
  local waiting, waiting_bytes = list_size(key('waiting', queue))
  local delayed, delayed_bytes = delayed_size(queue)
  local keyed = redis.call('HMGET', key('queue', queue), 'keyed', 'keyed_bytes')
  return growth('queue ' .. queue, waiting + delayed + (keyed[1] or 0),
    waiting_bytes + delayed_bytes + (keyed[2] or 0))
end

local targets, is_target = {}, {}
for i = 2, #ARGV, 2 do
  targets[ARGV[i]] = targets[ARGV[i]] or {}
  table.insert(targets[ARGV[i]], ARGV[i + 1])
  is_target[ARGV[i + 1]] = true
end

local emits, leads_to = {}, {}
for i, member in ipairs(redis.call('SMEMBERS', emits_key)) do
  local queue, cause, rest = struct.unpack('<Bc0Bc0', member)
  emits[i] = {queue = queue, cause = cause, event = string.sub(member, rest)}
  leads_to[cause] = leads_to[cause] or {}
  table.insert(leads_to[cause], emits[i].event)
end

local function reaches(event, goal, seen)
  if event == goal then return true end
  if seen[event] then return false end
  seen[event] = true
  for _, next_event in ipairs(leads_to[event] or {}) do
    if reaches(next_event, goal, seen) then return true end
  end
  return false
end

local function must_wait(emit)
  if inbox_is_long or growth('dead', list_size(dead_key)) > 1 then return true end
  for _, target in ipairs(targets[emit.event] or {}) do
    -- A queue that feeds itself may grow further, so that its other feeders stop first and it can drain.
    local is_own = target == emit.queue
    if queue_growth(target) > (is_own and 2 or 1) then
      -- Waiting for a queue that itself waits never ends, which is right only for events that never do.
      local waits_too = is_own or redis.call('HGET', key('queue', target), 'paused') == BY_THIS_SCRIPT
      if not waits_too or reaches(emit.event, emit.cause, {}) then return true end
    end
  end
  return false
end

local waits = {}
for _, emit in ipairs(emits) do waits[emit.queue] = waits[emit.queue] or (is_full and must_wait(emit)) end

local paused, resumed, congested, newly_congested = {}, {}, {}, {}
for queue, wait in pairs(waits) do
  local state = key('queue', queue)
  if wait and redis.call('HSETNX', state, 'paused', BY_THIS_SCRIPT) == 1 then
    table.insert(paused, queue)
    wake_hosts(queue)
  elseif not wait and redis.call('HGET', state, 'paused') == BY_THIS_SCRIPT then
    redis.call('HDEL', state, 'paused')
    table.insert(resumed, queue)
    wake_hosts(queue)
  end
end

for queue in pairs(is_target) do
  local keyed_bytes = tonumber(redis.call('HGET', key('queue', queue), 'keyed_bytes') or 0)
  if not waits[queue] and (keyed_bytes > SLACK_BYTES or is_long(key('waiting', queue))) then
    table.insert(congested, queue)
    if redis.call('HSETNX', full_key, 'congested ' .. queue, 1) == 1 then
      table.insert(newly_congested, queue)
    end
  end
end

if is_full then
  redis.call('HSETNX', full_key, 'since', now)
else
  redis.call('DEL', full_key, emits_key)
end
return {paused, resumed, congested, newly_congested}
