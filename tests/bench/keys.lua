-- For wrk: each request asks for the serial of a new key.
-- luacheck: globals request, read globals wrk

local run = os.time()
local count = 0

function request()
  count = count + 1
  return wrk.format("GET", "/api/serial/get/invoice?key=order-" .. run .. "-" .. count)
end
