-- For wrk: each request asks for the serial of a new key, in one of as many series as SERIES says.
-- luacheck: globals request, read globals wrk

local run = os.time()
local series = tonumber(os.getenv("SERIES"))
local count = 0

function request()
  count = count + 1
  local route = series and "bill?series=S" .. count % series .. "&" or "invoice?"
  return wrk.format("GET", "/api/serial/get/" .. route .. "key=order-" .. run .. "-" .. count)
end
