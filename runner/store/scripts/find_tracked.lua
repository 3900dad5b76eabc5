-- ARGV: a name and an id for each event.
-- Returns {name, id} for each of them that has a status.

local tracked = {}
for i = 1, #ARGV, 2 do
  if redis.call('EXISTS', pair_key('status', ARGV[i], ARGV[i + 1])) == 1 then
    tracked[#tracked + 1] = {ARGV[i], ARGV[i + 1]}
  end
end
return tracked
