-- Opens a deploy's record, unless it is open, and adds hosts' reports. Any command goes to all of its hosts
-- in this one step, so that each carries out deploys in the order of their ranks.
-- ARGV: the deploy's key; its head, as JSON; the command, as a JSON object. Then for each host: its name, its
-- report, and the lease that is to get the command, or ''.
-- Returns the deploy's number, and the time.

local MAX_DEPLOYS = 200
local record, deploys_key = key('deploy', ARGV[1]), prefix .. 'deploys'

local id = tonumber(redis.call('HGET', record, 'id'))
if not id then
  id = redis.call('HINCRBY', deploys_key .. ':count', 'opened', 1)
  redis.call('HSET', record, 'id', id, 'at', digits(now), 'head', ARGV[2])
  if redis.call('LPUSH', deploys_key, ARGV[1]) > MAX_DEPLOYS then
    redis.call('DEL', key('deploy', redis.call('LINDEX', deploys_key, MAX_DEPLOYS)))
    redis.call('LTRIM', deploys_key, 0, MAX_DEPLOYS - 1)
  end
end

local command = ARGV[3] ~= ''
  and string.format('{"rank":%d,"at_ms":%d,%s', next_rank(), now, string.sub(ARGV[3], 2))
for i = 4, #ARGV, 3 do
  local field, lease = 'host ' .. ARGV[i], ARGV[i + 2]
  -- A host may follow the others before its own command reaches it, and then has nothing more to report.
  if not string.find(redis.call('HGET', record, field) or '', '"changes":["', 1, true) then
    redis.call('HSET', record, field, ARGV[i + 1])
  end
  if lease ~= '' then
    redis.call('RPUSH', key('commands', lease), command)
    redis.call('EXPIRE', key('commands', lease), 600)
  end
end
return {id, now}
