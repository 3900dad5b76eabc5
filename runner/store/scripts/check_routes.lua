-- ARGV: '1' if some routes need level 2; the rules of their queues.
-- Returns what offer_routes.lua would hold against them: {the hosts that are too old, the queues whose jobs
--   have other keys}.

return {ARGV[1] == '1' and use('level').older_hosts() or {},
  redis.call('EXISTS', routes_key) == 1 and use('queue_rules').conflicts(ARGV[2]) or {}}
