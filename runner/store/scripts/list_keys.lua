-- ARGV: queue, the most keys of each kind.
-- Returns rows for some of the longest keys, and those that have been blocked for longest. A row is {key,
--   jobs that wait, jobs that hosts hold, what it waits for or '', since when it is blocked or 0}.

local queue, limit = ARGV[1], tonumber(ARGV[2])
local keys, rows, seen = use('keys'), {}, {[''] = true}

-- The index tells lengths apart only by a factor of two, so the caller chooses among more.
for _, names in ipairs({redis.call('ZRANGE', key('blocked', queue), 0, limit - 1),
    keys.with_jobs(queue, limit + MAX_STEP)}) do
  for _, name in ipairs(names) do
    if not seen[name] then
      seen[name] = true
      local state = keys.describe(queue, name)
      local since = state.obstacle == 'failed_job' and redis.call('ZSCORE', key('blocked', queue), name)
      rows[#rows + 1] = {name, state.length, state.held, state.obstacle or '', tonumber(since or 0)}
    end
  end
end
return rows
