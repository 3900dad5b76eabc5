-- Takes the idempotency keys of held jobs. A key names the hash and token of the job that has it, and
-- is free once that job has left the hash, whatever moved it.

local function acquire_key(queue, held, guard, mine)
  local owner = redis.call('SET', guard, mine, 'NX', 'GET')
  if not owner or owner == mine then return 'a' end
  if owner == DONE then
    local token = string.sub(mine, 1, 6)
    local record = redis.call('HGET', held, token)
    if record then
      end_jobs(queue, DUPLICATE, 1, ending_of(record, false, ''))
      redis.call('HDEL', held, token)
    end
    return 'd'
  end
  if redis.call('HEXISTS', string.sub(owner, 7), string.sub(owner, 1, 6)) == 1 then return 'h' end
  redis.call('SET', guard, mine)
  return 'a'
end

-- `requests` are pairs of token and key. Returns a letter for each: 'a' acquired; 'h' held by another job;
-- 'd' kept, so the job has ended done, as a duplicate.
local function acquire_keys(queue, held, requests)
  if requests == '' then return '' end
  local wishes, count, seen, distinct, at, guards = {}, 0, {}, true, 1, prefix .. 'key:'
  while at <= #requests do
    local token, name
    token, name, at = struct.unpack('<c6I2c0', requests, at)
    distinct = distinct and not seen[name]
    seen[name] = true
    wishes[count + 1], wishes[count + 2], count = guards .. name, token .. held, count + 2
  end

  -- As a rule all are free, and one command takes them.
  if distinct and redis.call('MSETNX', unpack(wishes)) == 1 then return string.rep('a', count / 2) end

  local answers = {}
  for i = 1, count, 2 do answers[#answers + 1] = acquire_key(queue, held, wishes[i], wishes[i + 1]) end
  return table.concat(answers)
end
