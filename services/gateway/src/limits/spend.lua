-- Refills the buckets in KEYS by Redis's clock, takes their debts, and then tries each charge.
--
-- ARGV[1]: JSON, for each bucket [limit a minute, debt].
-- ARGV[2]: JSON, for each charge the places in KEYS of its buckets, from 1.
-- Returns whether each charge was paid, and the level of each bucket afterwards.
local MINUTE = 60e6
local buckets, charges = cjson.decode(ARGV[1]), cjson.decode(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]

local levels, changed = {}, {}
for i, key in ipairs(KEYS) do
  local limit, debt = buckets[i][1], buckets[i][2]
  local level, at = string.match(redis.call('GET', key) or '', '^(%S+) (%S+)$')
  levels[i] = limit
  if level then
    levels[i] = math.min(limit, level + math.max(0, now - at) * limit / MINUTE)
  end
  levels[i] = levels[i] - debt
  changed[i] = debt > 0
end

local paid = {}
for c, charge in ipairs(charges) do
  paid[c] = 1
  for _, i in ipairs(charge) do
    if levels[i] < 1 then paid[c] = 0 end
  end
  if paid[c] == 1 then
    for _, i in ipairs(charge) do
      levels[i] = levels[i] - 1
      changed[i] = true
    end
  end
end

for i, key in ipairs(KEYS) do
  -- A bucket expires once it is full again, since a missing one counts as full.
  local millis = math.ceil((1 - levels[i] / buckets[i][1]) * MINUTE / 1000) + 1
  levels[i] = string.format('%.17g', levels[i])
  if changed[i] then
    redis.call('SET', key, string.format('%s %.0f', levels[i], now), 'PX', millis)
  end
end
return { paid, levels }
