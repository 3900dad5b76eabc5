-- Looks for PHP queues on the PHP application's server, with a fixed amount of work. A call that the
-- user's ACL, a Cluster or a cloud refuses finds nothing.
-- KEYS: none that is read; it names the slot.
-- ARGV: the cursor of a scan; the database's number; keys to try at once, there and in the other databases.
-- Returns the next cursor, and {key, database} for each key that exists and may be a queue's.

local SCAN_STEP = 2000
local DATABASES = 16

local cursor, own = ARGV[1], tonumber(ARGV[2])
local found = {}

local function try_keys(database)
  for i = 3, #ARGV do
    if redis.pcall('EXISTS', ARGV[i]) == 1 then found[#found + 1] = {ARGV[i], database} end
  end
end

try_keys(own)
local scanned = redis.pcall('SCAN', cursor, 'MATCH', '*queues:*', 'COUNT', SCAN_STEP)
for _, name in ipairs(scanned[2] or {}) do found[#found + 1] = {name, own} end

-- A script's SELECT ends with the script.
for database = 0, DATABASES - 1 do
  if database ~= own and redis.pcall('SELECT', database).ok then try_keys(database) end
end
return {scanned[1] or '0', found}
