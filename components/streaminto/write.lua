-- Adds a message's entries to a stream, unless its mark shows that they are there.
-- KEYS: the stream; a hash of receipts by mark; the marks by their age.
-- ARGV: the mark's name and number; maxLen; then for each entry a count, and so many names and values.
local stream, receipts, ages = KEYS[1], KEYS[2], KEYS[3]
local mark, number, maxLen = ARGV[1], ARGV[2], ARGV[3]
local mostMarks, dayInMicroseconds, monthInSeconds = 10000, 86400e6, 30 * 86400

local known, first, last = string.match(redis.call('HGET', receipts, mark) or '', '^(%d+) (%S+) (%S+)$')
if known and tonumber(known) >= tonumber(number) then
  return {first, last}
end

-- Redis undoes nothing after an error, so every command that it could refuse is tried before the first entry.
-- It checks its memory at the first write only.
local time, newest = redis.call('TIME'), redis.call('ZRANGE', ages, -1, -1, 'WITHSCORES')[2]
local now = math.max(time[1] * 1e6 + time[2], (newest or 0) + 1) -- a gateway's clock can step back
redis.call('ZADD', ages, now, mark)
redis.call('HSET', receipts, mark, '')
redis.call('EXPIRE', ages, monthInSeconds)
redis.call('EXPIRE', receipts, monthInSeconds)
local excess = math.max(redis.call('ZCARD', ages) - mostMarks, redis.call('ZCOUNT', ages, '-inf', now - dayInMicroseconds))
if excess > 0 then
  local old = redis.call('ZRANGE', ages, 0, math.min(excess, 100) - 1)
  redis.call('HDEL', receipts, unpack(old))
  redis.call('ZREM', ages, unpack(old))
end

first = nil
local at = 4
while at <= #ARGV do
  local from, to = at + 1, at + 2 * tonumber(ARGV[at])
  if maxLen == '0' then
    last = redis.call('XADD', stream, '*', unpack(ARGV, from, to))
  else
    last = redis.call('XADD', stream, 'MAXLEN', maxLen, '*', unpack(ARGV, from, to))
  end
  first, at = first or last, to + 1
end
redis.call('HSET', receipts, mark, number .. ' ' .. first .. ' ' .. last)
return {first, last}
