-- ARGV: subjects. Returns for each its decision, and its entry in `rejected`.

local standing = {}
for i, subject in ipairs(ARGV) do
  standing[i] = {select(3, decision_on(subject)), redis.call('HGET', rejected_key, subject)}
end
return standing
