-- Takes the idempotency keys of held jobs. A key names the hash and token of the job that has it, and
-- is free once that job has left the hash, whatever moved it.
-- ARGV: lease, epoch, queue, and pairs of token and key.
-- Returns nil if the lease is lost, or a letter for each key: 'a' acquired; 'h' held by another job;
--   'd' kept, so the job has ended done, as a duplicate.

local lease, epoch, queue, requests = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
if not is_current(lease, epoch, queue) then return false end

local held = held_key(lease, queue)

local function acquire(guard, mine)
  local owner = redis.call('SET', guard, mine, 'NX', 'GET')
  if not owner or owner == mine then return 'a' end
  if owner == DONE then
    local token = string.sub(mine, 1, 6)
    local record = redis.call('HGET', held, token)
    if record then
      set_status(record, queue, DUPLICATE, {detail = ''})
      redis.call('HINCRBY', key('queue', queue), 'done', 1)
      redis.call('HDEL', held, token)
    end
    return 'd'
  end
  if redis.call('HEXISTS', string.sub(owner, 7), string.sub(owner, 1, 6)) == 1 then return 'h' end
  redis.call('SET', guard, mine)
  return 'a'
end

local wishes, seen, distinct, at = {}, {}, true, 1
while at <= #requests do
  local token, name
  token, name, at = struct.unpack('<c6I2c0', requests, at)
  distinct = distinct and not seen[name]
  seen[name] = true
  wishes[#wishes + 1] = key('key', name)
  wishes[#wishes + 1] = token .. held
end

-- As a rule all are free, and one command takes them.
if distinct and redis.call('MSETNX', unpack(wishes)) == 1 then return string.rep('a', #wishes / 2) end

local answers = {}
for i = 1, #wishes, 2 do answers[#answers + 1] = acquire(wishes[i], wishes[i + 1]) end
return table.concat(answers)
