-- Stores one part of a submission that is too large for one script. Nothing reads it before
-- commit_parts.lua, and it expires if its sender dies.
-- ARGV: the submission's id; the part's header (store/enqueue.cpp), and its bodies.

local staged = key('staged', table.remove(ARGV, 1))
call_many('RPUSH', staged, ARGV)
redis.call('EXPIRE', staged, 60)
