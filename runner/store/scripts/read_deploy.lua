-- ARGV: a deploy's key. Returns the fields and values of its record.

return redis.call('HGETALL', key('deploy', ARGV[1]))
