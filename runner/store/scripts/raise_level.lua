-- Returns what modules/level.lua does.

return use('level').raise()
