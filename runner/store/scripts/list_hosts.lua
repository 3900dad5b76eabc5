-- Returns {lease, description} for each host whose lease has not run out.

local hosts = {}
for _, lease in ipairs(redis.call('ZRANGE', moved_key('leases'), '(' .. now, '+inf', 'BYSCORE')) do
  local description = redis.call('GET', key('lease', lease))
  if description then hosts[#hosts + 1] = {lease, description} end
end
return hosts
