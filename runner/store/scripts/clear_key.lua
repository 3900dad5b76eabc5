-- One step of discarding the jobs of one key that are not running. The last step unblocks the key.
-- ARGV: queue, key, and '' or where the last step ended.
-- Returns {how many it discarded, where it ended, or '' after the last step}.

local queue, name = ARGV[1], ARGV[2]
local fields, keys, places = use('fields'), use('keys'), use('places')
local CURSOR = '<c1I6I6Bc0'
local count = 0

local function discard(record)
  end_unrun(queue, DISCARDED, record, 'its key was cleared')
  count = count + 1
end

local function stop_at(part, first, second, job)
  return {count, struct.pack(CURSOR, part, first, second, #job, job)}
end

-- Nothing lists the delayed and the parked jobs by key, so all are looked at.
local function clear_delayed(due, counter)
  local rank = places.delayed_rank(queue, due, counter + 1)
  local members, ran_out = gather(MAX_STEP, function(offset, size)
    return redis.call('ZRANGE', key('delayed', queue), rank + offset, rank + offset + size - 1)
  end)
  for _, member in ipairs(members) do
    local record = string.sub(member, 7)
    due, counter = due_of(record), struct.unpack('>I6', member)
    if fields.of(record).key == name then discard(places.take_delayed(queue, due, counter)) end
  end
  return ran_out and stop_at('p', 0, 0, '') or stop_at('d', due, counter, '')
end

-- From each list's end, which stays where it is while hosts take from the front.
local function clear_parked(seen, last_job)
  local jobs = redis.call('SMEMBERS', key('parked', queue))
  table.sort(jobs)
  for _, job in ipairs(jobs) do
    if job >= last_job then
      seen = job == last_job and seen or 0
      local records, ran_out = gather(MAX_STEP, function(offset, size)
        local last = -seen - offset - 1
        return redis.call('LRANGE', pair_key('parking', queue, job), last - size + 1, last)
      end)
      for _, slot in ipairs(records) do
        local record = use('amendments').read(queue, slot)
        if record and fields.of(record).key == name then
          use('amendments').drop(queue, fields.of(slot).id)
          discard(record)
        end
      end
      if not ran_out then return stop_at('p', seen + #records, 0, job) end
    end
  end
  return stop_at('w', 0, 0, '')
end

-- The list comes first, or it would go on once the job that it waits for is gone. It also comes last, for the
-- jobs that have fallen due meanwhile.
local part, first, second, job = 'l', 0, 0, ''
if ARGV[3] ~= '' then part, first, second, job = struct.unpack(CURSOR, ARGV[3]) end
if part == 'd' then return clear_delayed(first, second) end
if part == 'p' then return clear_parked(first, job) end

local records = keys.remove(queue, name, MAX_STEP)
for _, record in ipairs(amend(queue, records)) do discard(record) end
if #records > 0 then return stop_at(part, 0, 0, '') end
if part == 'l' then return stop_at('d', 0, 0, '') end
keys.unblock(queue, name)
return {0, ''}
