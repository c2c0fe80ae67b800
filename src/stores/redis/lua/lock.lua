-- KEYS[2] is the lock: "<token> <fence> <once|again> <owner>". KEYS[3] names the node whose waiter
-- is next. It returns the token and the fence, nothing for a refusal, or 'damaged'.
-- For the action 'look', all keys from KEYS[2] on are locks, and it returns the token of each.
local history, action, token, owner, ttl_ms, waiting_node = ...
local turn_ms = 100

-- Nothing if the lock is free, and false if the key holds something that leafd did not write.
local function read_lock(key)
  local value = redis.pcall('GET', key)
  if not value then return nil end
  if type(value) ~= 'string' or #value > 2048 then return false end
  local held_token, fence, grants, holder = value:match('^(%x+) (%d+) (%a+) (.*)$')
  if not history.to_time(fence) then return false end
  return held_token, fence, grants, holder
end

if action == 'look' then
  -- A damaged lock passes for free, so that its waiter makes an attempt and learns the cause.
  local tokens = {}
  for i = 2, #KEYS do tokens[i - 1] = read_lock(KEYS[i]) or '' end
  return tokens
end

local held_token, fence, grants, holder = read_lock(KEYS[2])
-- This is no error reply, which would count as an outage of all locks and serials.
if held_token == false then return {'damaged'} end

local function acquire()
  if holder == owner then
    -- The caller counts its time from this request.
    local left_ms = math.max(redis.call('PTTL', KEYS[2]), tonumber(ttl_ms))
    redis.call('SET', KEYS[2], table.concat({held_token, fence, 'again', owner}, ' '), 'PX', left_ms)
    return {held_token, fence}
  end
  if waiting_node ~= '' then
    -- Nodes take turns, or one with a long line would keep the lock to itself.
    -- A turn with more time left than it was given is from before the clock went back. That one is
    -- overwritten, as is a key that has no expiry or is no string.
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
