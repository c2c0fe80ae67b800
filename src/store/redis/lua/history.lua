-- Runs around every other script, and tells it what can be known of Redis's past. Times are
-- microseconds, which a Lua number holds exactly until the year 2255.
--   now    Redis's clock.
--   tick   The same, except that it rises with every call.
--   since  The tick from which no write is known to be missing. All that came before is below it.
--   lost   Whether anything came before.
local script = ...
local run, is_synced, is_promoted = ARGV[1], ARGV[2], ARGV[3] == '1'
-- What the node saw last, which outlives anything that Redis loses.
local seen_since, seen_tick = tonumber(ARGV[4]), tonumber(ARGV[5])
-- How much later other nodes may have seen it.
local margin = 2e6

local function text(number) return string.format('%.0f', number) end

local version, last_run, was_synced, since, last_tick, lost =
  unpack(redis.call('HMGET', KEYS[1], 'version', 'run', 'synced', 'since', 'tick', 'lost'))
if version and version ~= '1' then
  return redis.error_reply('FORMAT the keys are of a later version; upgrade leafd')
end
since, last_tick, lost = tonumber(since), tonumber(last_tick) or 0, lost == '1'

local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local tick = math.max(now, last_tick + 1)

local kept_all = run == last_run or (was_synced == '1' and is_synced == '1' and not is_promoted)
local is_rewound = seen_since == since and seen_tick > last_tick
local is_doubtful = not since or not kept_all or is_rewound
if is_doubtful then since, lost = tick, since ~= nil end

if seen_tick > 0 and (is_doubtful or seen_since ~= since) then
  lost = true
  if seen_tick >= since then -- The clock went back as well.
    tick = math.max(tick, seen_tick + margin)
    since = tick
  end
end

redis.call('HSET', KEYS[1], 'version', '1', 'run', run, 'synced', is_synced,
  'since', text(since), 'tick', text(tick), 'lost', lost and '1' or '0')
local history = {now = now, tick = tick, since = since, lost = lost, text = text}
return {text(since), text(tick), script(history, unpack(ARGV, 6))}
