-- Moves delayed jobs that are due into the queue, and jobs from the queue into the lease's hash.
-- ARGV: lease, epoch, queue, the most jobs to claim, the first one's token, nanoseconds between starts
--   or 0, and the names of the jobs that this host can run.
-- Returns nil if the lease is lost, or {now, paused, workers or 0, whether no job is left,
--   ms until a delayed job is due or -1, microseconds until the rate allows a start, records, jobs left}.

local lease, epoch, queue = ARGV[1], ARGV[2], ARGV[3]
local wanted, first_token, interval_us = tonumber(ARGV[4]), tonumber(ARGV[5]), ARGV[6] / 1000
if not is_current(lease, epoch, queue) then return false end

local function promote()
  local delayed = key('delayed', queue)
  if redis.call('EXISTS', delayed) == 0 then return -1 end
  local due = delayed_head(queue, math.min(MAX_STEP, redis.call('ZCOUNT', delayed, '-inf', now)))
  push(queue, due)
  trim_delayed(queue, #due)
  local next_due = redis.call('ZRANGE', delayed, 0, 0, 'WITHSCORES')[2]
  return next_due and math.max(0, next_due - now) or -1
end

local claimed, exhausted = {}, true
local function take(list, most)
  local records, ran_out = list_head(list, math.min(wanted - #claimed, most))
  local fields, count = {}, #claimed
  for i = 1, #records do
    fields[2 * i - 1], fields[2 * i] = struct.pack('<I6', first_token + count + i - 1), records[i]
    claimed[count + i] = records[i]
  end
  call_many('HSET', held_key(lease, queue), fields)
  exhausted = ran_out
  return #records
end

-- Jobs that some host could not run are older than all that wait, so they come first.
local function take_parked()
  local parked, at = key('parked', queue), 1
  if redis.call('EXISTS', parked) == 0 then return end
  while exhausted and at <= #ARGV[7] do
    local job
    job, at = struct.unpack('<Bc0', ARGV[7], at)
    if redis.call('SISMEMBER', parked, job) == 1 then
      trim_parked(queue, job, take(pair_key('parking', queue, job), wanted))
    end
  end
end

local next_due = promote()
local state = redis.call('HMGET', key('queue', queue), 'paused', 'workers', 'next_start')
local paused = state[1] ~= false

-- A late claim may make up for 20 ms at most: enough to hold the rate, too little for a burst. And no
-- start is more than one interval away, even if the rate was just raised.
local next_start = 0
if interval_us > 0 then
  next_start = tonumber(state[3] or 0)
  if next_start < now_us - 20000 then next_start = now_us - (interval_us < 20000 and 20000 or 0) end
  next_start = math.min(next_start, now_us + interval_us)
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
