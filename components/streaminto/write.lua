-- Adds the entries of each message to a stream, unless its mark shows that they are there.
-- KEYS: the stream; a hash of receipts by mark; the marks by their age.
-- ARGV: maxLen; then for each message its mark's name and number, and a count of entries.
-- Each entry is a count, and so many names and values.
-- It returns for each message its first id, its last id, and 'new' or 'repeat'.
local stream, receipts, ages = KEYS[1], KEYS[2], KEYS[3]
local maxLen = ARGV[1]
local mostMarks, dayInMicroseconds, monthInSeconds = 10000, 86400e6, 30 * 86400

-- Redis undoes nothing after an error, so every command that it could refuse is tried before a message's first entry.
-- It checks its memory at the script's first write only.
local function reserve(mark, receipt)
  local time, newest = redis.call('TIME'), redis.call('ZRANGE', ages, -1, -1, 'WITHSCORES')[2]
  local now = math.max(time[1] * 1e6 + time[2], (newest or 0) + 1) -- a gateway's clock can step back
  redis.call('ZADD', ages, now, mark)
  redis.call('HSET', receipts, mark, receipt)
  redis.call('EXPIRE', ages, monthInSeconds)
  redis.call('EXPIRE', receipts, monthInSeconds)
  local excess = math.max(redis.call('ZCARD', ages) - mostMarks, redis.call('ZCOUNT', ages, '-inf', now - dayInMicroseconds))
  if excess > 0 then
    local old = redis.call('ZRANGE', ages, 0, math.min(excess, 100) - 1)
    redis.call('HDEL', receipts, unpack(old))
    redis.call('ZREM', ages, unpack(old))
  end
end

local function add(from, to)
  if maxLen == '0' then
    return redis.call('XADD', stream, '*', unpack(ARGV, from, to))
  end
  return redis.call('XADD', stream, 'MAXLEN', maxLen, '*', unpack(ARGV, from, to))
end

local answers, at = {}, 2
while at <= #ARGV do
  local mark, number, count = ARGV[at], ARGV[at + 1], tonumber(ARGV[at + 2])
  local receipt = redis.call('HGET', receipts, mark) or ''
  local known, first, last = string.match(receipt, '^(%d+) (%S+) (%S+)$')
  local isNew = not known or tonumber(known) < tonumber(number)
  if isNew then
    reserve(mark, receipt)
    first = nil
  end
  at = at + 3
  for _ = 1, count do
    local from, to = at + 1, at + 2 * tonumber(ARGV[at])
    if isNew then
      last = add(from, to)
      first = first or last
    end
    at = to + 1
  end
  if isNew then
    redis.call('HSET', receipts, mark, number .. ' ' .. first .. ' ' .. last)
  end
  table.insert(answers, first)
  table.insert(answers, last)
  table.insert(answers, isNew and 'new' or 'repeat')
end
return answers
