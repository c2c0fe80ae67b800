-- Segment tags. KEYS[2] is a hash of each tag's counter key, and KEYS[3] to KEYS[8] are hashes of
-- their step, max_step, strict_order, id_limit, clock_floor and safety_gap. A counter holds the last
-- ID reserved, as INCR leaves it. Counters stay text here, because a Lua number loses digits above
-- 2^53. Every reply begins with Redis's clock.
local history, action = ...
local actions = {}

-- Nothing if it has vanished, or holds anything but a whole number.
local function counter_at(key)
  local value = redis.pcall('GET', key)
  return type(value) == 'string' and (value == '0' or value:match('^[1-9]%d*$')) and value
end

local function is_below(a, b) return #a < #b or (#a == #b and a < b) end

local function key_of(tag) return redis.call('HGET', KEYS[2], tag) end

local function row(tag, key)
  local fields = {tag, counter_at(key) or ''}
  for column = 3, #KEYS do fields[column] = redis.call('HGET', KEYS[column], tag) or '' end
  return fields
end

function actions.find(tag)
  local key = key_of(tag)
  return key and row(tag, key) or {}
end

-- The next cursor, and some rows.
function actions.list(cursor)
  local next_cursor, entries = unpack(redis.call('HSCAN', KEYS[2], cursor, 'COUNT', 500))
  local reply = {next_cursor}
  for i = 1, #entries, 2 do reply[#reply + 1] = row(entries[i], entries[i + 1]) end
  return reply
end

-- With no `start`, the counter must be there already, and for good.
function actions.add(tag, key, step, start)
  if key_of(tag) then return {} end
  if start then redis.call('SET', key, start, 'NX') end
  if not counter_at(key) or redis.call('TTL', key) ~= -1 then return {'unusable'} end
  redis.call('HSET', KEYS[2], tag, key)
  redis.call('HSET', KEYS[3], tag, step)
  return {}
end

-- Pairs of a column's place in KEYS and its value, which is empty for none.
function actions.set(tag, ...)
  local changes = {...}
  for i = 1, #changes, 2 do
    local column, value = KEYS[tonumber(changes[i])], changes[i + 1]
    if value == '' then redis.call('HDEL', column, tag) else redis.call('HSET', column, tag, value) end
  end
  return {}
end

-- The counter before, if that was from `lowest` to `highest`. INCRBY would start a missing one at 0.
function actions.reserve(tag, count, lowest, highest)
  local key = key_of(tag)
  local before = key and counter_at(key)
  if not before or is_below(before, lowest) or is_below(highest, before) then return {} end
  redis.call('INCRBY', key, count)
  return {before}
end

-- The counter before and after, if it was from `lowest` to below the clock, which it now follows.
function actions.follow_clock(tag, lowest, epoch, limit)
  local key = key_of(tag)
  local before = key and counter_at(key)
  local after = math.min(history.now - epoch, tonumber(limit)) - 1
  if not before or is_below(before, lowest) or tonumber(before) >= after then return {} end
  redis.call('INCRBY', key, history.text(after - before))
  return {before, history.text(after)}
end

function actions.lift(tag, lowest)
  local key = key_of(tag)
  if key and is_below(counter_at(key) or '', lowest) then redis.call('SET', key, lowest) end
  return {}
end

return {history.text(history.now), actions[action](select(3, ...))}
