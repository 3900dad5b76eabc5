-- Stores one part of an admission that is too large for one script. Nothing reads it before
-- commit_parts.lua, and it expires if its sender dies.
-- ARGV: the admission's id; the part's header (store/admission.cpp), and its bodies.

local staged = key('staged', table.remove(ARGV, 1))
call_many('RPUSH', staged, ARGV)
redis.call('EXPIRE', staged, 60)
