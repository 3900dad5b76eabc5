-- A queue's breaker. `queue:Q` has the attempts that have failed in a row; while it is open, the time of its
-- next trial; and the token, hash and priority of the job that makes that.

local breaker = {}

function breaker.close(queue)
  redis.call('HDEL', key('queue', queue), 'failures', 'open_until', 'trial', 'tried_level')
end

-- For a reload that shortens the pause.
function breaker.limit_pause(queue, rules)
  local state, latest = key('queue', queue), now + rules.pause
  if tonumber(redis.call('HGET', state, 'open_until') or 0) > latest then
    redis.call('HSET', state, 'open_until', digits(latest))
  end
end

-- For each job that leaves its hash. `has_failed` is nil unless it has made an attempt that counts.
function breaker.note(queue, rules, owner, has_failed)
  local state = key('queue', queue)
  local open_until, trial = unpack(redis.call('HMGET', state, 'open_until', 'trial'))
  if open_until and trial ~= owner then return end
  if has_failed == false then breaker.close(queue) end
  local opens = has_failed and (open_until or redis.call('HINCRBY', state, 'failures', 1) >= rules.failures)
  if opens then redis.call('HSET', state, 'open_until', digits(now + rules.pause)) end
  if opens or open_until then wake_hosts(queue) end
end

-- 'closed'; 'open', and the ms until its next trial; 'due' for that; or 'trying'.
function breaker.phase(queue)
  local open_until, trial = unpack(redis.call('HMGET', key('queue', queue), 'open_until', 'trial'))
  if not open_until then return 'closed' end
  if now < tonumber(open_until) then return 'open', open_until - now end
  return trial and is_held(trial) and 'trying' or 'due'
end

function breaker.start_trial(queue, owner)
  redis.call('HSET', key('queue', queue), 'trial', owner)
end

return breaker
