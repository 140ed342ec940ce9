-- Changes lists and stores receipts, or does neither.
-- KEYS: the receipts' keys, then the list of each change.
-- ARGV: the number of receipts, maxLen and the expiration in milliseconds; then one value for each key.
-- That of a change is + and what to push, or - to pop. That of a receipt starts with its count of writes.
-- It returns nothing if it has written, -1 if a receipt does not follow the stored one, or the
-- indexes, from 0, of the changes whose keys hold something else.
local receipts, maxLen, expiration = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local monthInSeconds = 30 * 86400

local function writes(receipt)
  return tonumber(string.match(receipt or '0', '^%d+'))
end

for i = 1, receipts do
  if writes(redis.call('GET', KEYS[i])) ~= writes(ARGV[i + 3]) - 1 then
    return {-1}
  end
end

-- Redis undoes nothing after an error, and checks its memory at the script's first write only.
local wrong, isList = {}, {}
for i = receipts + 1, #KEYS do
  local key = KEYS[i]
  if isList[key] == nil then
    local kind = redis.call('TYPE', key).ok
    isList[key] = kind == 'list' or kind == 'none'
  end
  if not isList[key] then
    table.insert(wrong, i - receipts - 1)
  end
end
if #wrong > 0 then
  return wrong
end

for i = receipts + 1, #KEYS do
  local change = ARGV[i + 3]
  if change == '-' then
    redis.call('LPOP', KEYS[i])
  else
    redis.call('LPUSH', KEYS[i], string.sub(change, 2))
    if maxLen > 0 then
      redis.call('LTRIM', KEYS[i], 0, maxLen - 1)
    end
    if expiration ~= '0' then
      redis.call('PEXPIRE', KEYS[i], expiration)
    end
  end
end
for i = 1, receipts do
  redis.call('SET', KEYS[i], ARGV[i + 3], 'EX', monthInSeconds)
end
return {}
