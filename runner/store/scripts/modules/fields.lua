-- Reads what the rules need to know of a record. model/record.hpp has the tags.

local KEY, PRIORITY, ORDER, CANCEL_LABEL, DEBOUNCE = 1, 2, 5, 7, 8
local fields = {HIGH = 1, NORMAL = 2, LOW = 3}

-- The label by which `jobdock cancel` finds a job.
function fields.status_label(event, id, listener)
  return 'status:' .. pair(event, pair(id, listener))
end

local function read_tagged(job, text)
  local at = 1
  while at <= #text do
    local tag, value
    tag, value, at = struct.unpack('<BI2c0', text, at)
    if tag == KEY then
      job.key = value
    elseif tag == ORDER then
      job.order = value
    elseif tag == PRIORITY then
      job.level = value == 'h' and fields.HIGH or fields.LOW
    elseif tag == CANCEL_LABEL then
      table.insert(job.labels, value)
    elseif tag == DEBOUNCE then
      local wait, max_wait, rest = struct.unpack('<I6I6', value)
      job.debounce = {wait = wait, max_wait = max_wait, label = string.sub(value, rest)}
      table.insert(job.labels, job.debounce.label)
    end
  end
end

local function read(job, record)
  local _, first_due, _, event, at = struct.unpack('<I2I6I2c0Bc0', record, 10)
  job.was_put_off = first_due > 0
  if event ~= '' then
    local id, listener
    id, listener, _, at = struct.unpack('<Bc0Bc0I6', record, at)
    job.status_label = is_tracked(record) and fields.status_label(event, id, listener)
    job.labels[1] = job.status_label or nil
  end
  job.id, _, _, at = struct.unpack('<Bc0Bc0Bc0', record, at)
  if has_fields(record) then
    local text
    text, at = struct.unpack('<I4c0', record, at)
    read_tagged(job, text)
  end
  job.head_size = at - 1
end

local last_record, last_job

-- Returns its id; its key or ''; its order, which is 'o', 's' if strict, or '-'; the level of its priority;
-- its labels; its debounce; and the size of all but its data. What is garbled fails once a host reads it.
function fields.of(record)
  if record ~= last_record then
    last_record, last_job = record, {id = '', key = '', order = '-', level = fields.NORMAL, labels = {}}
    if not (is_record(record) and pcall(read, last_job, record)) then last_job.labels = {} end
  end
  return last_job
end

return fields
