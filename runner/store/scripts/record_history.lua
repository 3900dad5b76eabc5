-- Adds a sample of some queues to each span of their history. Counts come as running totals, and are stored
-- as their growth since the last sample, so a sample that is sent twice counts once.
-- ARGV: the leader, the sample's time, ms since the last sample or 0 after a gap, the spans,
--   and the samples (both in store/history.cpp).
-- Returns nil if another has the lead, or each queue's latest point of the first span, joined.

if redis.call('HGET', lead_key, 'keeper') ~= ARGV[1] then return false end
local sampled_at, elapsed, spans = tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4]

-- Time, two highest values, and five sums: see store/history.hpp.
local POINT = '<I6I6I6I6I6I6I6I6'
local TOTALS = '<I6I6I6I6'

local function add(series, step, kept, sample)
  local point = {sampled_at - sampled_at % step, unpack(sample)}
  local last = redis.call('LINDEX', series, -1)
  last = last and {struct.unpack(POINT, last)}
  local same_step = last and last[1] >= point[1]
  if same_step then
    for i = 1, 3 do point[i] = math.max(point[i], last[i]) end
    for i = 4, 8 do point[i] = point[i] + last[i] end
  end
  local packed = struct.pack(POINT, unpack(point))
  if same_step then
    redis.call('LSET', series, -1, packed)
  else
    redis.call('RPUSH', series, packed)
    redis.call('LTRIM', series, -kept, -1)
    redis.call('PEXPIRE', series, step * kept)
  end
  return packed
end

local function growth(queue, totals)
  local home = queue == '' and intake_key or key('queue', queue)
  local before = redis.call('HGET', home, 'sampled')
  if before ~= totals then redis.call('HSET', home, 'sampled', totals) end
  before = before and {struct.unpack(TOTALS, before)} or {0, 0, 0, 0}
  local grown = {struct.unpack(TOTALS, totals)}
  for i = 1, 4 do grown[i] = math.max(0, grown[i] - before[i]) end
  -- What came and went during a gap would show as a burst. Failures still count, as alerts must tell of them.
  if elapsed == 0 then grown[1], grown[2] = 0, grown[4] end
  return unpack(grown, 1, 4)
end

local latest = {}
for i = 5, #ARGV do
  local queue, depth, oldest, totals = struct.unpack('<Bc0I6I6c24', ARGV[i])
  local sample = {depth, oldest, queue == '' and elapsed or 0, growth(queue, totals)}
  local at = 1
  while at <= #spans do
    local span, step, kept
    span, step, kept, at = struct.unpack('<Bc0I4I2', spans, at)
    local point = add(key('history', span .. ':' .. queue), step, kept, sample)
    latest[i - 4] = latest[i - 4] or point
  end
end
return table.concat(latest)
