-- One step of moving or clearing the jobs of a queue that are not running.
-- ARGV: queue, the queue to move them to or '' to discard them, the most jobs to take.
-- Returns how many it took; 0 once none is left.

local queue, target, limit = ARGV[1], ARGV[2], math.min(MAX_STEP, tonumber(ARGV[3]))

local function move_waiting(records)
  local issued = push(target, records)
  for i = 2, #records do
    if due_of(records[i]) < due_of(records[i - 1]) then note_if_older(target, records[i], issued + i) end
  end
end

local function move_delayed(records, retries)
  local members, entries = delay(target, records), {}
  for i, is_retry in ipairs(retries) do
    if is_retry then add_retry(entries, members, i) end
  end
  index_retries(target, entries)
end

-- Takes the first `count` delayed jobs out of those that wait to retry, and says of each whether it was one.
local function take_retries(count)
  local retrying, retries = key('retrying', queue), {}
  if count == 0 or redis.call('EXISTS', retrying) == 0 then return retries end
  for i, member in ipairs(redis.call('ZRANGE', key('delayed', queue), 0, count - 1)) do
    retries[i] = redis.call('ZREM', retrying, string.sub(member, 1, 6)) == 1
  end
  return retries
end

-- `retries` is given for delayed jobs only.
local function dispose(records, retries)
  if target == '' then
    local endings = {}
    for i, record in ipairs(records) do endings[i] = ending_of(record, false, 'its queue was cleared') end
    end_jobs(queue, DISCARDED, #records, table.concat(endings))
  elseif retries then
    move_delayed(records, retries)
  else
    move_waiting(records)
  end
  return #records
end

-- Delayed jobs go first, so that none slips past by falling due.
local delayed = delayed_head(queue, limit)
local count = dispose(delayed, take_retries(#delayed))
trim_delayed(queue, count)
if count > 0 then return count end

local job = redis.call('SRANDMEMBER', key('parked', queue))
if job then
  count = dispose((list_head(pair_key('parking', queue, job), limit)))
  trim_parked(queue, job, count)
else
  count = dispose((list_head(key('waiting', queue), limit)))
  redis.call('LTRIM', key('waiting', queue), count, -1)
end
return count
