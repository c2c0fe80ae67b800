-- Stores the tags of segment IDs. KEYS[2] is a hash from each tag to the key of its counter.
-- KEYS[3] to KEYS[8] are hashes from each tag to its step, max_step, strict_order, id_limit,
-- clock_floor and safety_gap. KEYS[9] has the stamps, and KEYS[10] the origin; with
-- segment.marks_only they are left out. Every reply begins with Redis's clock and the origin's phase.
-- stamps.lua comes before this script.
--
-- A counter holds the last ID that was reserved, as it would after INCR, and so does a stamp. Both
-- are handled as strings here, because a Lua number loses digits above 2^53.
local history, action = ...
-- luacheck: read globals is_below merge_stamp
local actions = {}

-- Returns the counter, or false if the key is missing or does not hold a whole number.
local function counter_at(key)
  local value = redis.pcall('GET', key)
  return type(value) == 'string' and (value == '0' or value:match('^[1-9]%d*$')) and value
end

local function key_of(tag) return redis.call('HGET', KEYS[2], tag) end
local function stamp_of(tag) return KEYS[9] and redis.call('HGET', KEYS[9], tag) or '' end

local function row(tag, key)
  local fields = {tag, counter_at(key) or ''}
  for column = 3, 8 do fields[column] = redis.call('HGET', KEYS[column], tag) or '' end
  fields[9] = stamp_of(tag)
  fields[10] = key
  return fields
end

function actions.find(...)
  local rows = {}
  for _, tag in ipairs({...}) do
    local key = key_of(tag)
    if key then rows[#rows + 1] = row(tag, key) end
  end
  return rows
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

-- Advances the counter by `count`, and returns its old value and the count. It does nothing unless
-- the counter is between `lowest` and `highest`, and at least its stamp. The counter is read first
-- also because INCRBY would restart a missing one at 0.
--
-- `stamp` lacks its first field, which is the counter's new value.
--
-- A tag with a clock floor has a `limit`, and ignores `count`. Its next ID becomes the lower of
-- `limit` and the clock, which counts microseconds since the Unix time `epoch`. If the next ID is
-- already there or beyond, nothing is reserved.
function actions.reserve(tag, stamp, lowest, highest, count, epoch, limit)
  local key = key_of(tag)
  local before = key and counter_at(key)
  local known = stamp_of(tag):match('^%d*')
  if not before or is_below(before, lowest) or is_below(before, known) or is_below(highest, before) then return {} end
  if limit then
    local after = math.min(history.now - epoch, tonumber(limit)) - 1
    if tonumber(before) >= after then return {} end
    count = history.text(after - before)
  end
  redis.call('INCRBY', key, count)
  if KEYS[9] then merge_stamp(KEYS[9], tag, redis.call('GET', key) .. ' ' .. stamp) end
  return {before, count}
end

function actions.lift(tag, lowest, stamp)
  local key = key_of(tag)
  if key and is_below(counter_at(key) or '', lowest) then redis.call('SET', key, lowest) end
  if KEYS[9] and stamp then merge_stamp(KEYS[9], tag, stamp) end
  return {}
end

local phase = KEYS[10] and redis.call('HGET', KEYS[10], 'phase') or '0'
return {history.text(history.now), phase, actions[action](select(3, ...))}
