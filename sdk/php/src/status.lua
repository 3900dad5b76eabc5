#!lua flags=no-writes
-- Reads a status as the first release stores it. With rules, the script that hosts publish knows more.
-- KEYS: {namespace}:format. ARGV: event, id.
-- Returns the first eight columns of runner/store/scripts/read_status.lua; 0 to use that one; or the
--   namespace's format, if that is not the one below.

local FORMAT = '1'

local format = redis.call('GET', KEYS[1]) or FORMAT
if format ~= FORMAT then return format end

local prefix = string.sub(KEYS[1], 1, -#'format' - 1)
if redis.call('EXISTS', prefix .. 'level', prefix .. 'scripts') == 2 then return 0 end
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
  rows[#rows + 1] = {fields[i], state, attempts, ahead, string.sub(fields[i + 1], rest), queue,
    redis.call('HEXISTS', prefix .. 'queue:' .. queue, 'paused'), due}
end
return rows
