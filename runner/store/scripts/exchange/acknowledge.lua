-- Records what became of jobs that a lease holds. store/acks.cpp encodes the lists.

local function keep_key(name, keep)
  redis.call('SET', prefix .. 'key:' .. name, DONE, 'PX', digits(keep))
end

local function close_key(name, owner, keep)
  if keep > 0 then
    keep_key(name, keep)
  elseif redis.call('GET', key('key', name)) == owner then
    redis.call('DEL', key('key', name))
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
local function emit(queue, record, message)
  redis.call('RPUSH', inbox_key, message)
  if is_full == nil then is_full = redis.call('EXISTS', prefix .. 'full') == 1 end
  if not is_full then return end
  local cause = select(4, struct.unpack('<I2I6I2c0Bc0', record, 10))
  local _, event = pcall(cjson.decode, string.match(message, '^{"event":(.-"),"[%a_]+":') or '""')
  redis.call('SADD', prefix .. 'emits', struct.pack('<Bc0Bc0', #queue, queue, #cause, cause) .. event)
end

-- Each of these counts only if its job is still held, so it is safe to send again.
local function acknowledge_each(queue, held, acks)
  local put_off, retries, endings = 0, {}, {[DONE] = {}, [DISCARDED] = {}, [FAILED] = {}}

  local function apply(kind, record, ran, wait, payload, detail)
    if kind == FAILED then push_failure(payload) end
    if endings[kind] then
      table.insert(endings[kind], ending_of(record, ran == 1, detail))
    elseif kind == DELAYED then
      put_off = put_off + ran
      local members = delay(queue, {stamp(now + wait + 1, 0) .. payload})
      if ran == 1 then add_retry(retries, members, 1) end
    elseif kind == 'b' then
      push_front(queue, record)
    elseif kind == 'p' then
      if redis.call('RPUSH', pair_key('parking', queue, payload), record) == 1 then wake_hosts(queue) end
      redis.call('SADD', key('parked', queue), payload)
    end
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
      if record then emit(queue, record, message) end
    end
    if record and emitted > 0 and is_tracked(record) then note_trace(record) end
    if record and kind == RUNNING then
      set_status(record, queue, RUNNING, {ran = true})
    elseif record then
      apply(kind, record, ran, wait, payload, detail)
      if next_queue ~= '' then push(next_queue, {stamp(now, 0) .. next_body}) end
      if name ~= '' then close_key(name, token .. held, keep) end
      redis.call('HDEL', held, token)
    end
  end

  for state, list in pairs(endings) do end_jobs(queue, state, #list, table.concat(list)) end
  index_retries(queue, retries)
  if put_off > 0 then redis.call('HINCRBY', key('queue', queue), 'put_off', put_off) end
end

-- The common case: jobs that are done, and of which the host is sure that they are held. It says what their
-- records would, since to read those costs more than all the rest.
local function acknowledge_done(queue, held, tokens, details)
  local count = 0
  for first = 1, #tokens, 6000 do
    local size = math.min(1000, (#tokens - first + 1) / 6)
    local some = {struct.unpack(string.rep('c6', size), tokens, first)}
    count = count + redis.call('HDEL', held, unpack(some, 1, size))
  end
  if count == 0 then return end

  local endings, at = struct.unpack('<I4c0', details)
  while at <= #details do
    local name, keep
    name, keep, at = struct.unpack('<I2c0I6', details, at)
    keep_key(name, keep)
  end
  end_jobs(queue, DONE, count, endings)
end

local function acknowledge(queue, held, acks, done_tokens, done_details)
  if acks ~= '' then acknowledge_each(queue, held, acks) end
  acknowledge_done(queue, held, done_tokens, done_details)
end
