-- For wrk: each request acquires a lock of a new name, which soon expires.
-- luacheck: globals request, read globals wrk

local count = 0

function request()
  count = count + 1
  return wrk.format("POST", "/api/lock/acquire/" .. count .. "?owner=o&ttl_ms=100")
end
