-- For wrk: `wrk -s requests.lua URL -- DEPTH [TAGS]` sends DEPTH requests at a time. With TAGS, it
-- goes round the tags whose names are the URL's followed by 1 to TAGS.
-- luacheck: globals init request, read globals wrk

local batches, turn = {}, 0

function init(args)
  for tag = 1, tonumber(args[2] or 1) do
    batches[tag] = string.rep(wrk.format(nil, wrk.path .. (args[2] and tag or "")), tonumber(args[1]))
  end
end

function request()
  -- A large prime, so that neighbours in memory are not asked for one after the other.
  turn = (turn + 7919) % #batches
  return batches[turn + 1]
end
