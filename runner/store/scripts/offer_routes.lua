-- Puts a host's routes in force, if their turn has come: see store/published_routes.hpp.
-- ARGV: revision; for how many ms it stays in force without a host; '1' if it may take the place of one that
-- has had none for so long. Then, only if Redis has asked: the routes; '1' if they need level 2; the rules of
-- their queues; and each schedule's bookmark and times.
-- Returns the revision in force; nil to ask for the routes; or, if they cannot come into force, {the revision
--   that is, what check_routes.lua returns}.

local refusal = level_error()
if refusal then return refusal end

local own, held_routes_key = ARGV[1], routes_key .. ':held'
local in_force = redis.call('HGET', routes_key, 'revision')

local function hold(revision)
  redis.call('SET', held_routes_key, revision, 'PX', ARGV[2])
  return revision
end

if in_force == own then return hold(own) end

local function rank_of(revision)
  return (decision_on('routes ' .. revision))
end

local function outranks(revision, other)
  local rank, other_rank = rank_of(revision), rank_of(other)
  return rank > other_rank or (rank == other_rank and revision > other)
end

local live = {}
for _, lease in ipairs(redis.call('ZRANGE', moved_key('leases'), '(' .. now, '+inf', 'BYSCORE')) do
  live[string.match(redis.call('GET', key('lease', lease)) or '', '"revision":"(%x+)"') or own] = true
end

if in_force then
  local held = redis.call('GET', held_routes_key)
  -- A host of the first release publishes with no rank, so this is where the namespace first sees its routes.
  if held and held ~= in_force and rank_of(in_force) == 0 then
    local subject, rank = 'routes ' .. in_force, digits(next_rank())
    redis.call('HSET', decisions_key, subject, rank .. ' active {}')
    redis.call('ZADD', decisions_key .. ':order', digits(now), subject)
    return hold(in_force)
  end
  if not outranks(own, in_force) then
    if live[in_force] then return hold(in_force) end
    if held or ARGV[3] ~= '1' then return in_force end
  end
end
-- The host of a higher revision is about to come.
for revision in pairs(live) do
  if revision ~= in_force and outranks(revision, own) then return in_force or '' end
end
if not ARGV[4] then return false end

local conflicts = in_force and use('queue_rules').conflicts(ARGV[6]) or {}
local older = #conflicts == 0 and ARGV[5] == '1' and use('level').raise() or {}
if #older + #conflicts > 0 then return {in_force or '', {older, conflicts}} end
use('queue_rules').apply(ARGV[6])

-- A schedule starts now if it has new times, or a deploy adds it. Its position goes once a deploy has removed
-- it and no host has it. Routes that only give way, or come back, leave positions alone.
local bookmarks_key, listed = moved_key('bookmarks'), {}
local is_deploy = rank_of(own) > tonumber(redis.call('HGET', routes_key, 'top') or 0)
local is_json, outgoing = pcall(cjson.decode, is_deploy and redis.call('HGET', routes_key, 'text') or '')
local function was_in_force(bookmark)
  return not is_json or (outgoing.schedules or {})[string.sub(bookmark, #'schedule ' + 1)]
end
for i = 7, #ARGV, 2 do
  local bookmark, times = ARGV[i], ARGV[i + 1]
  local sent, old_times = string.match(redis.call('HGET', bookmarks_key, bookmark) or '', '^%d+ (%d+) (.*)$')
  if old_times ~= times or not was_in_force(bookmark) then
    redis.call('HSET', bookmarks_key, bookmark, string.format('%.0f %s %s', now, sent or '0', times))
  end
  listed[bookmark] = true
end
if is_deploy then
  redis.call('HSET', routes_key, 'top', digits(rank_of(own)))
  for _, bookmark in ipairs(redis.call('HKEYS', bookmarks_key)) do
    local may_return = live[in_force] and was_in_force(bookmark)
    if string.find(bookmark, '^schedule ') and not listed[bookmark] and not may_return then
      redis.call('HDEL', bookmarks_key, bookmark)
    end
  end
end

redis.call('HSET', routes_key, 'revision', own, 'text', ARGV[4])
return hold(own)
