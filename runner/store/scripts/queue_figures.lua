-- ARGV: the queues that are declared.
-- Returns {name, waiting, delayed, running, done, discarded, failed, workers or 0, paused, oldest ms,
--   retrying, put off, the figures of its rules, dropped} for each of those, and for any other queue that
--   holds jobs or keys. A job that is due counts as waiting, even if it is still in the delayed set.

local leases = redis.call('ZRANGE', moved_key('leases'), 0, -1)

-- The oldest of the jobs that joined the list behind newer ones, if any still waits.
local function older_record(queue)
  local served = tickets_served(queue)
  local ticket = redis.call('ZRANGE', key('older', queue), served + 1, '+inf', 'BYSCORE', 'LIMIT', 0, 1,
    'WITHSCORES')[2]
  return ticket and redis.call('LINDEX', key('waiting', queue), ticket - served - 1)
end

-- The due time of the oldest first job of a few keys: those that are next, the longest, and the longest
-- blocked.
local function oldest_keyed(queue)
  local turns, oldest = use('key_states').of(queue).turns, now
  local longest = key('longest', queue)
  for _, index in ipairs({longest, key('paced', queue), key('blocked', queue), unpack(turns)}) do
    local rank = index == longest and -1 or 0
    local name = redis.call('ZRANGE', index, rank, rank)[1]
    for _, list in pairs(name and use('keys').describe(queue, name).lists or {}) do
      oldest = math.min(oldest, due_of(redis.call('LINDEX', list, -1) or ''))
    end
  end
  return oldest
end

-- {its keying, its keys, those that are blocked, for how many ms the first has been, its concurrency or 0,
-- its breaker's phase or ''}.
local function rule_figures(queue, active_keys)
  local rules, blocked = use('queue_rules').of(queue), key('blocked', queue)
  local since = redis.call('ZRANGE', blocked, 0, 0, 'WITHSCORES')[2] or now
  return {rules.keying, active_keys, redis.call('ZCARD', blocked), now - since, rules.concurrency,
    rules.failures > 0 and use('breaker').phase(queue) or ''}
end

-- It runs every second for every queue, so it looks no further into what is empty.
local function figures(queue)
  local waiting, running, overdue, retrying, oldest = 0, 0, 0, 0, now
  local function count(list)
    local length = redis.call('LLEN', list)
    waiting = waiting + length
    if length > 0 then oldest = math.min(oldest, due_of(redis.call('LINDEX', list, 0))) end
  end
  count(key('waiting', queue))
  local older = waiting > 1 and older_record(queue)
  if older then oldest = math.min(oldest, due_of(older)) end
  for _, job in ipairs(redis.call('SMEMBERS', key('parked', queue))) do
    count(pair_key('parking', queue, job))
  end
  for _, lease in ipairs(leases) do running = running + redis.call('HLEN', held_key(lease, queue)) end
  local delayed = redis.call('ZCARD', key('delayed', queue))
  if delayed > 0 then overdue = redis.call('ZCOUNT', key('delayed', queue), '-inf', now) end
  if overdue > 0 then oldest = math.min(oldest, due_of(delayed_head(queue, 1)[1])) end
  waiting, delayed = waiting + overdue, delayed - overdue
  -- A command of an older release leaves the entries of the jobs that it moves or clears.
  if delayed > 0 then
    retrying = math.min(delayed, redis.call('ZCOUNT', key('retrying', queue), now + 1, '+inf'))
  end

  local state = redis.call('HMGET', key('queue', queue), 'done', 'discarded', 'failed', 'workers', 'paused',
    'put_off', 'keyed', 'dropped', 'keys', 'rules')
  local has_rules = table.remove(state)
  for i = 1, #state do state[i] = tonumber(state[i] or 0) end
  if state[7] > 0 then oldest = math.min(oldest, oldest_keyed(queue)) end
  waiting = waiting + state[7] - state[8]
  return {queue, waiting, delayed, running, state[1], state[2], state[3], state[4], state[5],
    waiting > 0 and now - oldest or 0, retrying, state[6], has_rules and rule_figures(queue, state[9]) or {},
    state[8]}
end

local rows, declared = {}, {}
for i, queue in ipairs(ARGV) do
  rows[i], declared[queue] = figures(queue), true
end
for _, queue in ipairs(redis.call('SMEMBERS', queues_key)) do
  local row = not declared[queue] and figures(queue)
  if row and row[2] + row[3] + row[4] + (row[13][2] or 0) > 0 then rows[#rows + 1] = row end
end
return rows
