-- ARGV: a bookmark's name.
-- Returns its value, or nil.

return redis.call('HGET', moved_key('bookmarks'), ARGV[1])
