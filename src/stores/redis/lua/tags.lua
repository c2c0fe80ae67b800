-- Stores the tags of segment IDs. KEYS[2] is a hash from each tag to the key of its counter.
-- KEYS[3] to KEYS[8] are hashes from each tag to its step, max_step, strict_order, id_limit,
-- clock_floor and safety_gap. Every reply begins with Redis's clock.
--
-- A counter holds the last ID that was reserved, as it would after INCR. Counters are handled as
-- strings here, because a Lua number loses digits above 2^53.
local history, action = ...
local actions = {}

-- Returns the counter, or false if the key is missing or does not hold a whole number.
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

-- Returns the next cursor, followed by one batch of rows.
function actions.list(cursor)
  local next_cursor, entries = unpack(redis.call('HSCAN', KEYS[2], cursor, 'COUNT', 500))
  local reply = {next_cursor}
  for i = 1, #entries, 2 do reply[#reply + 1] = row(entries[i], entries[i + 1]) end
  return reply
end

-- Without `start`, the tag adopts an existing counter. In both cases the counter must not expire.
function actions.add(tag, key, step, start)
  if key_of(tag) then return {} end
  if start then redis.call('SET', key, start, 'NX') end
  if not counter_at(key) or redis.call('TTL', key) ~= -1 then return {'unusable'} end
  redis.call('HSET', KEYS[2], tag, key)
  redis.call('HSET', KEYS[3], tag, step)
  return {}
end

-- The arguments are pairs of an index into KEYS and a value. An empty value deletes the field.
function actions.set(tag, ...)
  local changes = {...}
  for i = 1, #changes, 2 do
    local column, value = KEYS[tonumber(changes[i])], changes[i + 1]
    if value == '' then redis.call('HDEL', column, tag) else redis.call('HSET', column, tag, value) end
  end
  return {}
end

-- Advances the counter if it is between `lowest` and `highest`, and returns its old value. The
-- counter is read first also because INCRBY would restart a missing one at 0.
function actions.reserve(tag, count, lowest, highest)
  local key = key_of(tag)
  local before = key and counter_at(key)
  if not before or is_below(before, lowest) or is_below(highest, before) then return {} end
  redis.call('INCRBY', key, count)
  return {before}
end

-- For the clock floor: advances the counter to the clock, or to `limit` if that is lower, and
-- returns its old and new values. Does nothing if it is below `lowest` or is already that high.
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
