-- Keeps the guard's records. KEYS[2] is a hash with the origin's `revision`, `phase` and `body`.
-- KEYS[3] is a hash from each node to its sequence number, a space and its heartbeat. KEYS[4] is a
-- hash from each tag to its stamp. stamps.lua comes before this script.
-- luacheck: read globals is_below merge_stamp
local history, action = ...
local actions = {}

function actions.read()
  return {history.text(history.now), redis.call('HGET', KEYS[2], 'body') or ''}
end

function actions.write_origin(replaces, revision, phase, body)
  if (redis.call('HGET', KEYS[2], 'revision') or '0') == replaces then
    redis.call('HSET', KEYS[2], 'revision', revision, 'phase', phase, 'body', body)
  end
  return {}
end

function actions.write_heartbeat(node, sequence, body)
  local stored = (redis.call('HGET', KEYS[3], node) or ''):match('^%d*')
  if not is_below(sequence, stored) then redis.call('HSET', KEYS[3], node, sequence .. ' ' .. body) end
  return {}
end

function actions.write_stamp(tag, stamp)
  merge_stamp(KEYS[4], tag, stamp)
  return {}
end

return actions[action](select(3, ...))
