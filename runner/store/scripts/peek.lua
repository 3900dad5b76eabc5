-- Shows the head of the inbox or of the dead list.
-- ARGV: the list's name, the most entries to show, the most bytes of each or 0.
-- Returns {digest, entries}.

local list, cut_at = prefix .. ARGV[1], tonumber(ARGV[3])
local entries = list_head(list, tonumber(ARGV[2]))
local name = digest(list, entries)
for i, entry in ipairs(entries) do
  if cut_at > 0 and #entry > cut_at then entries[i] = string.sub(entry, 1, cut_at) end
end
return {name, entries}
