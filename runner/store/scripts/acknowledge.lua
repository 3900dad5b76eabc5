-- Records what became of jobs that a lease holds. An ack counts only if its job is still held, so
-- the call is safe to send again.
-- ARGV: lease, epoch, queue, and three lists (store/acks.cpp): the tokens of jobs that are simply done;
--   jobs that are done and have a status or a key; all other acks.
-- Returns nil if the lease is lost, or 1.

local lease, epoch, queue, done_tokens, done_jobs, acks = unpack(ARGV)
if not is_current(lease, epoch, queue) then return false end

local held = held_key(lease, queue)
local totals = {done = 0, discarded = 0, failed = 0, put_off = 0}
local retries = {}

local function finish(total, state, record, ran, detail)
  totals[total] = totals[total] + 1
  set_status(record, queue, state, {ran = ran == 1, detail = detail})
end

local function apply(kind, record, ran, wait, payload, detail)
  if kind == 'd' then
    finish('done', DONE, record, ran, detail)
  elseif kind == 'x' then
    finish('discarded', DISCARDED, record, ran, detail)
  elseif kind == 'f' then
    push_failure(payload)
    finish('failed', FAILED, record, ran, detail)
  elseif kind == 'l' then
    totals.put_off = totals.put_off + ran
    local members = delay(queue, {stamp(now + wait + 1, 0) .. payload})
    if ran == 1 then add_retry(retries, members, 1) end
  elseif kind == 'b' then
    push_front(queue, record)
  elseif kind == 'p' then
    if redis.call('RPUSH', pair_key('parking', queue, payload), record) == 1 then wake_hosts(queue) end
    redis.call('SADD', key('parked', queue), payload)
  end
end

local function close_key(name, token, keep)
  local guard = key('key', name)
  if keep > 0 then
    redis.call('SET', guard, DONE, 'PX', digits(keep))
  elseif redis.call('GET', guard) == token .. held then
    redis.call('DEL', guard)
  end
end

-- Emitted events have their job's trace id. With this, a search for the job's event finds their failures.
local function note_trace(record)
  local event, id, _, track, _, _, trace =
    select(4, struct.unpack('<I2I6I2c0Bc0Bc0Bc0I6Bc0Bc0Bc0', record, 10))
  local traces = key('traces', id)
  redis.call('HSET', traces, event, trace)
  if redis.call('PTTL', traces) < track then redis.call('PEXPIRE', traces, digits(track)) end
end

-- For backpressure.lua. A message is as format_message writes it, with the event first.
local is_full
local function emit(record, message)
  redis.call('RPUSH', inbox_key, message)
  if is_full == nil then is_full = redis.call('EXISTS', prefix .. 'full') == 1 end
  if not is_full then return end
  local cause = select(4, struct.unpack('<I2I6I2c0Bc0', record, 10))
  local _, event = pcall(cjson.decode, string.match(message, '^{"event":(.-"),"[%a_]+":') or '""')
  redis.call('SADD', prefix .. 'emits', struct.pack('<Bc0Bc0', #queue, queue, #cause, cause) .. event)
end

local at = 1
while at <= #acks do
  local kind, token, ran, wait, name, keep, payload, detail, next_queue, next_body, emitted
  kind, token, ran, wait, name, keep, payload, detail, next_queue, next_body, emitted, at =
    struct.unpack('<c1c6BI6I2c0I6I4c0I4c0Bc0I4c0I4', acks, at)
  local record = redis.call('HGET', held, token)
  for _ = 1, emitted do
    local message
    message, at = struct.unpack('<I4c0', acks, at)
    if record then emit(record, message) end
  end
  if record and emitted > 0 and is_tracked(record) then note_trace(record) end
  if record and kind == 'r' then
    set_status(record, queue, RUNNING, {ran = true})
  elseif record then
    apply(kind, record, ran, wait, payload, detail)
    if next_queue ~= '' then push(next_queue, {stamp(now, 0) .. next_body}) end
    if name ~= '' then close_key(name, token, keep) end
    redis.call('HDEL', held, token)
  end
end

-- The common case. The host says what the record would, since to read that costs more than all the rest.
at = 1
while at <= #done_jobs do
  local token, name, keep, event, id, listener, track, attempts, result
  token, name, keep, event, id, listener, track, attempts, result, at =
    struct.unpack('<c6I2c0I6Bc0Bc0Bc0I6I2I4c0', done_jobs, at)
  if redis.call('HDEL', held, token) == 1 then
    totals.done = totals.done + 1
    if name ~= '' then close_key(name, token, keep) end
    if track > 0 then
      local value = struct.pack(STATUS, DONE, attempts, 0, #queue, queue) .. result
      write_status(pair_key('status', event, id), listener, value, track)
    end
  end
end

for first = 1, #done_tokens, 6000 do
  local count = math.min(1000, (#done_tokens - first + 1) / 6)
  local tokens = {struct.unpack(string.rep('c6', count), done_tokens, first)}
  totals.done = totals.done + redis.call('HDEL', held, unpack(tokens, 1, count))
end

index_retries(queue, retries)
for total, count in pairs(totals) do
  if count > 0 then redis.call('HINCRBY', key('queue', queue), total, count) end
end
return 1
