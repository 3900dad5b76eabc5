-- What each move of a job means for its key and its labels. The prelude calls it for jobs with tagged fields.

local fields, labels, keys = use('fields'), use('labels'), use('keys')
local rules = {}

-- Returns false if the caller is to put it in the queue's own list.
function rules.join(queue, record)
  labels.note(queue, record, {})
  return keys.add(queue, record, false)
end

-- A host no longer holds it. With `keeps_place` it is delayed or parked next.
function rules.leave(queue, record, has_started, keeps_place)
  local job = fields.of(record)
  if job.key == '' then return end
  keys.release(queue, {job.key}, has_started)
  if keeps_place then keys.keep_place(queue, job) end
end

-- It has ended, or goes to another queue. `marker` names its failed row, if that may block its key.
function rules.forget(queue, record, marker)
  local job = fields.of(record)
  labels.forget(record)
  keys.give_up_place(queue, job)
  if marker and marker ~= '' and job.order == 's' then keys.block(queue, job.key, marker) end
end

-- The job of a row that has blocked its key goes first.
function rules.revive(queue, record, marker)
  local blocked_queue, blocked_key = keys.unblock_row(marker)
  local job = fields.of(record)
  if blocked_queue == queue and blocked_key == job.key then keys.keep_place(queue, job) end
end

return rules
