#!lua flags=no-writes
-- All that this package knows of how a host stores status. It follows runner/store/scripts/read_status.lua.
-- KEYS: {namespace}:format. ARGV: event, id.
-- Returns {listener, state, attempts, position, 1 if a duplicate, result or error, queue or '', 1 if that is
--   paused, a delayed job's due time or 0} for each listener; or the namespace's format, if that is not the
--   one below.

local FORMAT = '1'
local STATES = {r = 'running', w = 'waiting', l = 'delayed', f = 'failed', x = 'discarded', d = 'done',
  u = 'done', s = 'skipped'}

local format = redis.call('GET', KEYS[1]) or FORMAT
if format ~= FORMAT then return format end

local prefix = string.sub(KEYS[1], 1, -#'format' - 1)
local event, id = ARGV[1], ARGV[2]

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function position(state, ticket, queue)
  if state ~= 'w' and state ~= 'l' then return 0 end
  local waiting = redis.call('LLEN', prefix .. 'waiting:' .. queue)
  if state == 'l' then return waiting end
  local served = (redis.call('HGET', prefix .. 'queue:' .. queue, 'tickets') or 0) - waiting
  return math.max(0, ticket - served - 1)
end

local fields = redis.call('HGETALL', prefix .. 'status:' .. #event .. ':' .. event .. ':' .. id)
local rows = {}
for i = 1, #fields, 2 do
  local state, attempts, ticket, queue, rest = struct.unpack('<c1I2I6Bc0', fields[i + 1])
  local ahead, due = position(state, ticket, queue), state == 'l' and ticket or 0
  if due > 0 and due <= now then
    ahead = ahead + redis.call('ZCOUNT', prefix .. 'delayed:' .. queue, '-inf', due - 1)
    state, due = 'w', 0
  end
  rows[#rows + 1] = {fields[i], STATES[state], attempts, ahead, state == 'u' and 1 or 0,
    string.sub(fields[i + 1], rest), queue, redis.call('HEXISTS', prefix .. 'queue:' .. queue, 'paused'), due}
end
return rows
