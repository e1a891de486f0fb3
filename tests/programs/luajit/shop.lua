-- Lua calls, a C function, more Lua calls, a trace and an FFI callee, all on one stack.
-- usage: shop.lua ROUNDS WORK
local ffi = require("ffi")
ffi.cdef("int native_callee(int work, int stops);")
local rounds, work = tonumber(arg[1]), tonumber(arg[2])

local function count_items(last)
  local sum = 0
  for i = 1, last do
    sum = sum + ffi.C.native_callee(work, math.floor(i / rounds))
  end
  return sum
end

local function price(...)
  local file = assert(io.open("traceback", "w"))
  file:write(debug.traceback())
  file:close()
  return count_items(...) + 1
end

local basket = {}
function basket.total()
  string.gsub("one", "%a+", function()
    assert(pcall(price, rounds))
  end)
  return 0
end

function checkout()
  return basket.total() + 1
end

checkout()
print("paid")
