-- Chooses between a queue's levels of priority.

local keys = use('keys')
local priorities = {}

-- After so many starts of others, a level comes next. Both may be due at once, and still get one in 20.
local PATIENCE = {math.huge, 18, 19}
-- Fields of `queue:Q`, with the token and hash of the last job that came next for that reason.
local FAVOURED = {false, 'favoured_normal', 'favoured_low'}
local MAX_RUNS = 64

-- Returns the level, the most jobs to take from it, and whether it goes before a higher one.
local function next_level(has_jobs, passed)
  for level = 3, 2, -1 do
    if has_jobs[level] and passed[level] >= PATIENCE[level] then return level, 1, true end
  end
  for level = 1, 3 do
    if has_jobs[level] then
      local most = math.huge
      for lower = level + 1, 3 do
        if has_jobs[lower] then most = math.min(most, PATIENCE[lower] - passed[lower]) end
      end
      return level, most
    end
  end
end

-- A breaker's trials go round the levels, or one bad job of a high priority would make them all.
local function trial_level(queue, has_jobs)
  local last = redis.call('HGET', key('queue', queue), 'tried_level') or 0
  for step = 0, 2 do
    local level = (last + step) % 3 + 1
    if has_jobs[level] then
      redis.call('HSET', key('queue', queue), 'tried_level', level)
      return level, 1
    end
  end
end

-- Claims for a queue whose jobs may have keys or priorities: see exchange.lua for `session`, and
-- exchange/claim.lua for `claim`. Returns whether no job is left that may start.
function priorities.take(session, claim)
  local queue = session.queue
  local stored = redis.call('HMGET', key('queue', queue), 'passed_normal', 'passed_low', FAVOURED[2],
    FAVOURED[3])
  local passed, has_jobs = {0, tonumber(stored[1] or 0), tonumber(stored[2] or 0)}, {}
  -- A level whose job came back unstarted has not had its start.
  for level = 2, 3 do
    if session.given_back[stored[level + 1]] then passed[level] = PATIENCE[level] end
  end
  local amend_one = redis.call('EXISTS', key('amended', queue)) == 1 and function(record)
    return use('amendments').apply(queue, {record})[1]
  end

  for run = 1, MAX_RUNS do
    for level = 1, 3 do
      has_jobs[level] = keys.has_turns(queue, level) or (level == 2 and claim.unkeyed > 0)
    end
    local level, most, is_favoured = next_level(has_jobs, passed)
    if not level or claim.room() == 0 or #claim.records >= MAX_STEP or run == MAX_RUNS then break end
    if claim.is_trial then level, most, is_favoured = trial_level(queue, has_jobs) end
    most = math.min(most, claim.room(), MAX_STEP - #claim.records)
    if level == 2 and claim.unkeyed > 0 then
      claim.take_unkeyed(most)
    else
      claim.hold(keys.take(queue, level, most, amend_one))
    end
    local count = claim.last_count
    if is_favoured and count > 0 then
      redis.call('HSET', key('queue', queue), FAVOURED[level], claim.last_owner())
    end
    for other = 2, 3 do
      local starts_anew = not has_jobs[other] or (other == level and count > 0)
      passed[other] = starts_anew and 0 or passed[other] + count
    end
  end

  if passed[2] ~= tonumber(stored[1] or 0) or passed[3] ~= tonumber(stored[2] or 0) then
    redis.call('HSET', key('queue', queue), 'passed_normal', passed[2], 'passed_low', passed[3])
  end
  return not (has_jobs[1] or has_jobs[2] or has_jobs[3])
end

return priorities
