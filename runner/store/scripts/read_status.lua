-- ARGV: event, id.
-- Returns {listener, state, attempts, position, result or error, queue or '', 1 if that is paused,
--   a delayed job's due time or 0} for each of the event's listeners.

local fields = redis.call('HGETALL', pair_key('status', ARGV[1], ARGV[2]))
local rows = {}
for i = 1, #fields, 2 do
  local state, attempts, ticket, queue, rest = struct.unpack(STATUS, fields[i + 1])
  local position, due = 0, 0
  if state == WAITING then position = math.max(0, ticket - tickets_served(queue) - 1) end
  if state == DELAYED then position, due = redis.call('LLEN', key('waiting', queue)), ticket end
  if due > 0 and due <= now then
    position = position + redis.call('ZCOUNT', key('delayed', queue), '-inf', due - 1)
    state, due = WAITING, 0
  end
  rows[#rows + 1] = {fields[i], state, attempts, position, string.sub(fields[i + 1], rest), queue,
    redis.call('HEXISTS', key('queue', queue), 'paused'), due}
end
return rows
