-- KEYS[2] is the lock: "<token> <fence> <once|again> <owner>". KEYS[3] names the node whose waiter
-- is next. It returns the token and the fence, or nothing for a refusal.
local history, action, token, owner, ttl_ms, waiting_node = ...
local turn_ms = 100
local held_token, fence, grants, holder =
  (redis.call('GET', KEYS[2]) or ''):match('^(%x+) (%d+) (%a+) (.*)$')

local function acquire()
  if holder == owner then
    -- The caller counts its time from this request.
    local left_ms = math.max(redis.call('PTTL', KEYS[2]), tonumber(ttl_ms))
    redis.call('SET', KEYS[2], table.concat({held_token, fence, 'again', owner}, ' '), 'PX', left_ms)
    return {held_token, fence}
  end
  if waiting_node ~= '' then
    -- Nodes take turns, or one with a long line would keep the lock to itself.
    -- A turn with more time left than it was given is from before the clock went back.
    local next_node = redis.call('PTTL', KEYS[3]) <= turn_ms and redis.call('GET', KEYS[3])
    if next_node and next_node ~= waiting_node then return {} end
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
