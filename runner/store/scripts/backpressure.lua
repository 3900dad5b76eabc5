-- While Redis is full, pauses each queue whose jobs emit events faster than those are worked off, and resumes
-- it once they are. settle.lua notes which queue emits which event for as long as the key `full` exists.
-- ARGV: '1' if Redis is full, or '0'; then, if it is, the event, as JSON, and the queue of each listener.
-- Returns three lists of queues: those that it paused; those that it resumed; and the congested ones, which
--   are long, and do not wait for the inbox.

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
  return growth('queue ' .. queue, waiting + delayed, waiting_bytes + delayed_bytes)
end

local targets, is_target = {}, {}
for i = 2, #ARGV, 2 do
  targets[ARGV[i]] = targets[ARGV[i]] or {}
  table.insert(targets[ARGV[i]], ARGV[i + 1])
  is_target[ARGV[i + 1]] = true
end

local function must_wait(queue, event)
  if inbox_is_long or growth('dead', list_size(dead_key)) > 1 then return true end
  for _, target in ipairs(targets[event] or {}) do
    -- A queue that feeds itself may grow further, so that its other feeders stop first and it can drain.
    if queue_growth(target) > (target == queue and 2 or 1) then return true end
  end
  return false
end

local waits = {}
for _, member in ipairs(redis.call('SMEMBERS', emits_key)) do
  local queue, rest = struct.unpack('<Bc0', member)
  waits[queue] = waits[queue] or (is_full and must_wait(queue, string.sub(member, rest)))
end

local paused, resumed, congested = {}, {}, {}
for queue, wait in pairs(waits) do
  local state = key('queue', queue)
  if wait and redis.call('HSETNX', state, 'paused', BY_THIS_SCRIPT) == 1 then
    table.insert(paused, queue)
    ring(queue)
  elseif not wait and redis.call('HGET', state, 'paused') == BY_THIS_SCRIPT then
    redis.call('HDEL', state, 'paused')
    table.insert(resumed, queue)
    ring(queue)
  end
end

for queue in pairs(is_target) do
  if not waits[queue] and is_long(key('waiting', queue)) then table.insert(congested, queue) end
end

if is_full then
  redis.call('HSETNX', full_key, 'since', now)
else
  redis.call('DEL', full_key, emits_key)
end
return {paused, resumed, congested}
