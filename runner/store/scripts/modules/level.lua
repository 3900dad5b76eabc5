-- Lets the namespace hold all that this release can write, unless a live host could not read it. From then
-- on no such host gets a lease or changes the routes.

local level = {}

local function is_raised()
  return tonumber(redis.call('GET', level_key) or 1) >= LEVEL
end

-- The names of such hosts that live, and the keys of the leases of those that may only be frozen.
function level.older_hosts()
  local leases_key, live, expired = moved_key('leases'), {}, {}
  for _, lease in ipairs(is_raised() and {} or redis.call('ZRANGE', leases_key, 0, -1)) do
    local description = redis.call('GET', key('lease', lease))
    local is_json, host = pcall(cjson.decode, description or '')
    if not is_json or type(host) ~= 'table' then host = {} end
    if description and (tonumber(host.level) or 1) < LEVEL then
      if tonumber(redis.call('ZSCORE', leases_key, lease)) > now then
        live[#live + 1] = tostring(host.name or lease) .. ' (pid ' .. tostring(host.pid or '?') .. ')'
      else
        expired[#expired + 1] = key('lease', lease)
      end
    end
  end
  return live, expired
end

-- Returns the name of each such host, having changed nothing; or an empty list.
function level.raise()
  if is_raised() then return {} end
  local live, expired = level.older_hosts()
  if #live > 0 then return live end
  for _, lease_key in ipairs(expired) do redis.call('DEL', lease_key) end

  -- The first release knows no level. Its heartbeat writes to `leases`, and its publishing of routes starts
  -- by reading `bookmarks`, so a string in their place stops both.
  for _, name in ipairs({'leases', 'bookmarks'}) do
    local old = prefix .. name
    if redis.call('EXISTS', old) == 1 then redis.call('RENAMENX', old, old .. ':2') end
    redis.call('SET', old, 'moved to ' .. name .. ':2; upgrade jobdock')
  end
  redis.call('SET', level_key, LEVEL)
  return {}
end

return level
