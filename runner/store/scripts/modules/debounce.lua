-- Has a job take the place of those with its label that no host has claimed.

local fields, labels, places, amendments = use('fields'), use('labels'), use('places'), use('amendments')
local debounce = {}

local FOR_EVER = 2 ^ 47

local function shares_list(queue, job, place)
  local other = fields.of(place.record)
  return place.queue == queue and other.key == job.key and other.level == job.level
end

-- Discards those. Returns until when the new job may be put off; and the place of one that already waits in a
-- list, if the new job can have that. At the back again each time, it might never be claimed.
local function discard_earlier(queue, job, may_inherit)
  local deadline, heir = job.debounce.max_wait > 0 and now + job.debounce.max_wait + 1 or FOR_EVER, nil
  for _, place in ipairs(labels.find(job.debounce.label)) do
    local earlier = fields.of(place.record)
    local was_delayed = not earlier.was_put_off
      and places.take_delayed(place.queue, due_of(place.record), place.counter)
    if was_delayed or not (earlier.was_put_off or places.owner(place.queue, earlier.id)) then
      if not was_delayed and may_inherit and not heir and shares_list(queue, job, place) then
        heir = place
      elseif not was_delayed then
        amendments.drop(place.queue, place.slot)
      end
      deadline = math.min(deadline, place.deadline)
      end_unrun(place.queue, DISCARDED, place.record, 'a later event took its place')
    end
  end
  return deadline, heir
end

-- `extra` is the delay of its message and its listener, in ms.
function debounce.add(queue, body, extra)
  local job = fields.of(stamp(0, 0) .. body)
  local deadline, heir = discard_earlier(queue, job, extra == 0)
  if heir then
    local record = string.sub(heir.record, 1, 8) .. body
    amendments.replace(queue, heir.slot, record)
    labels.note(queue, record, {slot = heir.slot, deadline = deadline})
    return set_status(record, queue, WAITING, {})
  end
  local record = stamp(math.min(now + job.debounce.wait + 1, deadline) + extra, 0) .. body
  local member = delay(queue, {record})[2]
  labels.note(queue, record, {counter = struct.unpack('>I6', member), deadline = deadline})
end

return debounce
