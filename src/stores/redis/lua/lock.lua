-- Acquires, renews, releases or abandons a lock. KEYS[2] is the lock, with the value "<token>
-- <fence> <once|again> <owner>", where "again" means that the owner has acquired it more than once.
-- KEYS[3] names the node whose turn is next. The script returns the token and the fence, an empty
-- list for a refusal, or 'damaged'.
--
-- For the action 'look', all keys from KEYS[2] on are locks, and it returns the token of each.
local history, action, token, owner, ttl_ms, waiting_node = ...
local turn_ms = 100

-- Returns the lock's four fields, nil if it is free, or false if leafd did not write the value.
local function read_lock(key)
  local value = redis.pcall('GET', key)
  if not value then return nil end
  if type(value) ~= 'string' or #value > 2048 then return false end
  local held_token, fence, grants, holder = value:match('^(%x+) (%d+) (%a+) (.*)$')
  if not history.to_time(fence) then return false end
  return held_token, fence, grants, holder
end

if action == 'look' then
  -- A damaged lock is reported as free, so that its waiter tries to acquire it and gets the error.
  local tokens = {}
  for i = 2, #KEYS do tokens[i - 1] = read_lock(KEYS[i]) or '' end
  return tokens
end

local held_token, fence, grants, holder = read_lock(KEYS[2])
-- This is a normal reply, because an error reply would count as an outage of all locks and serials.
if held_token == false then return {'damaged'} end

local function acquire()
  if holder == owner then
    -- The owner holds the lock already. It counts `ttl_ms` from this request, so the lock must last
    -- at least that long.
    local left_ms = math.max(redis.call('PTTL', KEYS[2]), tonumber(ttl_ms))
    redis.call('SET', KEYS[2], table.concat({held_token, fence, 'again', owner}, ' '), 'PX', left_ms)
    return {held_token, fence}
  end
  if waiting_node ~= '' then
    -- Nodes take turns, because otherwise a node with many waiters would keep the lock to itself.
    -- If a turn has more than `turn_ms` left, the clock has gone back since it was set. Such a turn
    -- is overwritten, as is a key that has no expiry or is not a string.
    local left_ms = redis.call('PTTL', KEYS[3])
    local next_node = left_ms >= 0 and left_ms <= turn_ms and redis.pcall('GET', KEYS[3])
    if type(next_node) == 'string' and next_node ~= waiting_node then return {} end
    if holder then redis.call('SET', KEYS[3], waiting_node, 'PX', turn_ms) else redis.call('DEL', KEYS[3]) end
  end
  fence = history.text(history.tick)
  local value = table.concat({token, fence, 'once', owner}, ' ')
  return redis.call('SET', KEYS[2], value, 'NX', 'PX', ttl_ms) and {token, fence} or {}
end

if action == 'acquire' then return acquire() end
if token ~= held_token then return {} end
if action == 'renew' then
  redis.call('PEXPIRE', KEYS[2], ttl_ms)
elseif action == 'release' or grants == 'once' then
  redis.call('DEL', KEYS[2])
end
return {token, fence}
