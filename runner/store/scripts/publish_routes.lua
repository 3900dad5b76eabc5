-- Makes these the routes of all hosts and producers. A schedule that is new, or has new times, starts now,
-- and the position of one that is gone is removed: see store/published_routes.hpp.
-- ARGV: revision, the routes, and for each schedule its bookmark and its times.

local refusal = level_error()
if refusal then return refusal end

local bookmarks_key, listed = moved_key('bookmarks'), {}
for i = 3, #ARGV, 2 do
  local bookmark, times = ARGV[i], ARGV[i + 1]
  local sent, old_times = string.match(redis.call('HGET', bookmarks_key, bookmark) or '', '^%d+ (%d+) (.*)$')
  if old_times ~= times then
    redis.call('HSET', bookmarks_key, bookmark, string.format('%.0f %s %s', now, sent or '0', times))
  end
  listed[bookmark] = true
end
for _, bookmark in ipairs(redis.call('HKEYS', bookmarks_key)) do
  if string.find(bookmark, '^schedule ') and not listed[bookmark] then
    redis.call('HDEL', bookmarks_key, bookmark)
  end
end

redis.call('HSET', routes_key, 'revision', ARGV[1], 'text', ARGV[2])
