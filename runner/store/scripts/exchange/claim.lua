-- Moves delayed jobs that are due into the queue, and jobs from the queue into the lease's hash.

-- Returns the ms until the next is due, or -1.
local function promote(queue)
  local delayed = key('delayed', queue)
  if redis.call('EXISTS', delayed) == 0 then return -1 end
  local due = delayed_head(queue, math.min(MAX_STEP, redis.call('ZCOUNT', delayed, '-inf', now)))
  push(queue, due)
  trim_delayed(queue, #due)
  local next_due = redis.call('ZRANGE', delayed, 0, 0, 'WITHSCORES')[2]
  return next_due and math.max(0, next_due - now) or -1
end

-- A late claim may make up for 20 ms at most: enough to hold the rate, too little for a burst. And no
-- start is more than one interval away, even if the rate was just raised.
local function first_start(stored, interval_us)
  local start = tonumber(stored or 0)
  if start < now_us - 20000 then start = now_us - (interval_us < 20000 and 20000 or 0) end
  return math.min(start, now_us + interval_us)
end

-- `interval_us` is the time between starts, or 0; `runnable` the names of the jobs that the host can run.
-- Returns {now, paused, workers or 0, whether no job is left, ms until a delayed job is due or -1,
--   microseconds until the rate allows a start, records, jobs left}.
local function claim(queue, held, wanted, first_token, interval_us, runnable)
  local claimed, exhausted = {}, true

  local function take(list, most)
    local records, ran_out = list_head(list, math.min(wanted - #claimed, most))
    local fields, count, pack = {}, #claimed, struct.pack
    for i = 1, #records do
      fields[2 * i - 1], fields[2 * i] = pack('<I6', first_token + count + i - 1), records[i]
      claimed[count + i] = records[i]
    end
    call_many('HSET', held, fields)
    exhausted = ran_out
    return #records
  end

  -- Jobs that some host could not run are older than all that wait, so they come first.
  local function take_parked()
    local parked, at = key('parked', queue), 1
    if redis.call('EXISTS', parked) == 0 then return end
    while exhausted and at <= #runnable do
      local job
      job, at = struct.unpack('<Bc0', runnable, at)
      if redis.call('SISMEMBER', parked, job) == 1 then
        trim_parked(queue, job, take(pair_key('parking', queue, job), wanted))
      end
    end
  end

  local next_due = promote(queue)
  local state = redis.call('HMGET', key('queue', queue), 'paused', 'workers', 'next_start')
  local paused, next_start = state[1] ~= false, 0
  if interval_us > 0 then
    next_start = first_start(state[3], interval_us)
    wanted = math.min(wanted, math.max(0, math.floor((now_us - next_start) / interval_us) + 1))
  end

  local waiting = key('waiting', queue)
  local left = redis.call('LLEN', waiting)
  if not paused then
    take_parked()
    if exhausted and left > 0 then
      local count = take(waiting, left)
      if count > 0 then redis.call('LTRIM', waiting, count, -1) end
      left = left - count
      exhausted = left == 0
    end
  end
  if interval_us > 0 and (#claimed > 0 or next_start > now_us) then
    next_start = next_start + #claimed * interval_us
    redis.call('HSET', key('queue', queue), 'next_start', next_start)
  end
  return {now, paused and 1 or 0, tonumber(state[2] or 0), exhausted and 1 or 0, next_due,
    math.max(0, math.ceil(next_start - now_us)), claimed, left}
end
