-- Gives Redis the decisions that it lacks, whether they are new or it has lost them.
-- ARGV, for each: subject; rank, or 0 for the top; state; '1' if it is new; details; the reason for a ban.
-- Returns for each subject the decision that stands, and its entry in `rejected`.

local MAX_DECISIONS = 500
local PRECEDENCE = {none = 0, ended = 1, active = 2, canary = 3, allowed = 4, banned = 5}
local order_key, rank_key = decisions_key .. ':order', prefix .. 'rank'

-- The rank at which the offer replaces the old decision, or nothing.
local function winning_rank(rank, state, is_new, old_rank, old_state)
  if state == 'none' then return end
  if is_new then
    -- Whoever made it may not have known of the ban.
    if old_state == 'banned' and state ~= 'allowed' then return end
    if rank == 0 or (state == 'banned' and old_state ~= 'allowed') then return next_rank() end
  elseif rank == 0 then
    return old_state == 'none' and next_rank()
  end
  return (rank > old_rank or (rank == old_rank and PRECEDENCE[state] > (PRECEDENCE[old_state] or 0))) and rank
end

local standing, offered = {}, {'XX'}
for i = 1, #ARGV, 6 do
  local subject, state = ARGV[i], ARGV[i + 2]
  local old_rank, old_state, text = decision_on(subject)
  local rank = winning_rank(tonumber(ARGV[i + 1]), state, ARGV[i + 3] == '1', old_rank, old_state)
  if rank then
    text = digits(rank) .. ' ' .. state .. ' ' .. ARGV[i + 4]
    redis.call('HSET', decisions_key, subject, text)
    if rank > tonumber(redis.call('GET', rank_key) or 0) then redis.call('SET', rank_key, digits(rank)) end
    -- A ban never expires. The first release reads and writes only `rejected`.
    if state == 'banned' then
      redis.call('ZREM', order_key, subject)
      redis.call('HSETNX', rejected_key, subject, ARGV[i + 5])
    else
      redis.call('ZADD', order_key, digits(now), subject)
      if state == 'allowed' or old_state == 'banned' then redis.call('HDEL', rejected_key, subject) end
    end
  end
  standing[#standing + 1] = {text, redis.call('HGET', rejected_key, subject)}
  offered[#offered + 1] = digits(now)
  offered[#offered + 1] = subject
end

-- Those go that no host has offered for longest.
if #standing > 0 then redis.call('ZADD', order_key, unpack(offered)) end
local expired = redis.call('ZRANGE', order_key, 0, -MAX_DECISIONS - 1)
call_many('HDEL', decisions_key, expired)
call_many('ZREM', order_key, expired)
return standing
