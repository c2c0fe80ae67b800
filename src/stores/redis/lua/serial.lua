-- Takes `count` serials from KEYS[2], a hash of the latest period and how many of it are used.
-- Its field `issued` repeats both as this script last wrote them, which exposes a mistyped edit.
-- Nodes that do not know that field only raise the other two.
local history, count, period_seconds, utc_offset, per_period, borrow = ...
count, per_period, borrow = tonumber(count), tonumber(per_period), tonumber(borrow)
local text = history.text
-- After a start of Redis, every running node gets this long to report a loss.
local hearing = 1.5e6

local function period_at(time) return math.floor((time / 1e6 + utc_offset) / period_seconds) end
local function start_of(period) return (period * period_seconds - utc_offset) * 1e6 end

-- Lost serials may lie in any period up to the one in which the loss was noticed, plus those that
-- could be borrowed. Seconds can be skipped. A day cannot, so only a known loss counts.
local current, doubtful = period_at(history.tick), period_at(history.since) + borrow
local is_day_lost = borrow == 0 and history.lost and doubtful >= current

-- A node with a higher utc_offset may really have issued any period up to this one.
local furthest = period_at(history.tick + 30 * 3600e6) + borrow

-- Nothing unless `value` is a whole number below `limit`.
local function number_below(limit, value)
  local number = history.to_time(value)
  return number and number < limit and number or nil
end

-- An operator may have written the fields.
local fields = redis.pcall('HMGET', KEYS[2], 'period', 'used', 'resumed', 'issued')
local period, used = number_below(furthest + 1, fields[1]), number_below(1e9, fields[2])
local resumed, issued = fields[3], fields[4]
local issued_period, issued_used = (issued or ''):sub(1, 32):match('^(%d+) (%d+)$')
issued_period, issued_used = number_below(furthest + 1, issued_period) or 0, number_below(1e9, issued_used) or 0

-- A refusal carries the values for its remedy, which never goes back to an earlier period. It is no
-- error reply, which would count as an outage of all serials and locks.
local function refuse(cause)
  return {cause, text(math.max(current + borrow, period or 0, issued_period)), text(history.since)}
end

if fields.err then return refuse('type') end
if not (fields[1] or fields[2] or resumed or issued) then period, used = 0, 0 end
if not period then return refuse('period') end
if not used then return refuse('used') end
if is_day_lost and resumed ~= text(history.since) then return refuse('lost') end
if period < issued_period or (is_day_lost and period < current) then return refuse('period') end
if period == issued_period and used < issued_used then return refuse('used') end
used = math.min(used, per_period)

local earliest = current
if borrow > 0 then
  earliest = math.max(current, doubtful + 1)
elseif history.began <= history.now and history.now < history.began + hearing then
  return {'wait', text(history.began + hearing - history.now), 'restart'}
end
if period < earliest then period, used = earliest, 0 end

local last = period + math.floor((used + count - 1) / per_period)
if last - borrow > current then
  local wait = start_of(last - borrow) - history.now
  return {'wait', text(wait), history.tick - history.now > 1e6 and 'clock' or 'full'}
end

local last_used = text((used + count - 1) % per_period + 1)
redis.call('HSET', KEYS[2], 'period', text(last), 'used', last_used, 'issued', text(last) .. ' ' .. last_used)
-- Two days, so that the key still stands guard if utc_offset is lowered.
redis.call('EXPIREAT', KEYS[2], text(start_of(last + 1) / 1e6 + 2 * 86400))
return {'taken', text(period), text(used)}
