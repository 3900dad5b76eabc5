-- ARGV: a queue, some of whose blocked keys are to go on, or ''; the markers of rows that are to block no
--   key.
-- Returns how many keys it unblocked.

local keys, count = use('keys'), 0
for _, name in ipairs(redis.call('ZRANGE', key('blocked', ARGV[1]), 0, MAX_STEP - 1)) do
  keys.unblock(ARGV[1], name)
  count = count + 1
end
for i = 2, #ARGV do count = count + (keys.unblock_row(ARGV[i]) and 1 or 0) end
return count
