-- Takes `count` serials from KEYS[2], a hash of the latest period and how many of it are used.
local history, count, period_seconds, utc_offset, per_period, borrow = ...
count, per_period, borrow = tonumber(count), tonumber(per_period), tonumber(borrow)
local text = history.text
-- After a start of Redis, every running node gets this long to report a loss.
local hearing = 1.5e6

local function period_at(time) return math.floor((time / 1e6 + utc_offset) / period_seconds) end
local function start_of(period) return (period * period_seconds - utc_offset) * 1e6 end

local period, used, resumed = unpack(redis.call('HMGET', KEYS[2], 'period', 'used', 'resumed'))
-- An operator may have written them.
local is_legible = (period or '0'):match('^%d+$') and (used or '0'):match('^%d+$')
period, used = tonumber(period) or 0, math.min(tonumber(used) or 0, per_period)

-- Lost serials may lie in any period up to the one in which the loss was noticed, plus those that
-- could be borrowed. Seconds can be skipped. A day cannot, so only a known loss counts.
local current, doubtful = period_at(history.tick), period_at(history.since) + borrow
local earliest = current
if borrow > 0 then
  earliest = math.max(current, doubtful + 1)
elseif not is_legible or (history.lost and doubtful >= current and resumed ~= text(history.since)) then
  return {'lost', text(current), text(history.since)}
elseif history.began <= history.now and history.now < history.began + hearing then
  return {'wait', text(history.began + hearing - history.now), 'restart'}
end
if period < earliest then period, used = earliest, 0 end

local last = period + math.floor((used + count - 1) / per_period)
if last - borrow > current then
  local wait = start_of(last - borrow) - history.now
  return {'wait', text(wait), history.tick - history.now > 1e6 and 'clock' or 'full'}
end

redis.call('HSET', KEYS[2], 'period', text(last), 'used', text((used + count - 1) % per_period + 1))
-- Two days, so that the key still stands guard if utc_offset is lowered.
redis.call('EXPIREAT', KEYS[2], text(start_of(last + 1) / 1e6 + 2 * 86400))
return {'taken', text(period), text(used)}
