-- Lets the markers of rows that have left SQL run out. They stay an hour more, for anyone who read
-- such a row just before it was deleted.
-- ARGV: the name of the set that lists them (sql/markers.hpp), and the markers.

for i = 2, #ARGV do
  redis.call('EXPIRE', key('handed', ARGV[i]), 3600)
  redis.call('SREM', prefix .. ARGV[1], ARGV[i])
end
