-- Cancels the jobs of a tracked event. Hosts publish this script for the PHP package, so its arguments and
-- its result never change.
-- ARGV: event, id, a listener or '' for all.
-- Returns {the live hosts that are too old for it, {listener, result} for each: see modules/cancelling.lua}.

local refusal = level_error()
if refusal then return refusal end

local event, id, only = ARGV[1], ARGV[2], ARGV[3]
local statuses, results = redis.call('HGETALL', pair_key('status', event, id)), {}
for i = 1, #statuses, 2 do
  local listener = statuses[i]
  if only == '' or only == listener then
    local older = use('cancelling').is_open(statuses[i + 1]) and use('level').raise() or {}
    if #older > 0 then return {older, {}} end
    local label = use('fields').status_label(event, id, listener)
    results[#results + 1] = {listener, use('cancelling').cancel_tracked(label, statuses[i + 1])}
  end
end
return {{}, results}
