-- Goes through every kind of frame that LuaJIT has.
-- usage: tour.lua truth|step|spin ROUNDS
--   truth  prints what debug.traceback says before each bytecode
--   step   prints what jitreg says at each machine instruction
local ffi = require("ffi")
ffi.cdef[[
int native_callee(int work, int stops);
int native_caller(int (*callback)(int), int number);
void set_stepping(int is_on);
]]

local function fib(n)
  if n < 2 then
    return n
  end
  local a = fib(n - 1)
  local b = fib(n - 2)
  return a + b
end

local function sum(...)
  local total = 0
  for _, value in ipairs({...}) do
    total = total + value % 7
  end
  return total
end

local function forward(...)
  return sum(1, ...)
end

local function make_adder(n)
  local function add(m)
    return n + m
  end
  return add
end

local meta = {}
function meta.__index(_, key)
  return #key
end
function meta.__add()
  local value = fib(2)
  return value
end
function meta.__lt()
  return true
end
function meta.__call(_, n)
  return n + 1
end
local object = setmetatable({}, meta)

local function fail(n)
  if n % 4 == 0 then
    error(meta)
  end
  return n
end

local function is_before(a, b)
  local order = a < b
  return order
end

local function called_back(n)
  return fib(n) + 1
end
local callback = ffi.cast("int (*)(int)", called_back)
local function go_native()
  return ffi.C.native_caller(callback, 2) + 1
end
jit.off(go_native)

local function produce()
  while true do
    coroutine.yield(fib(3))
  end
end
local generator = coroutine.wrap(produce)

local function crunch(n)
  local total = 0
  for i = 1, n do
    if i % 3 == 0 then
      total = total + math.sqrt(i) + math.sin(i)
    else
      total = total + ffi.C.native_callee(0, 0)
    end
  end
  return total
end

local function round(n)
  local total = fib(4)
  total = total + forward(2, 3)
  total = total + make_adder(n)(2)
  total = total + object.missing
  total = total + (object + 1)
  total = total + object(object < object and 1 or 2)
  pcall(fail, n)
  table.sort({3, 1, 2}, is_before)
  total = total + go_native()
  total = total + generator()
  total = total + crunch(12)
  for _, value in pairs({a = 1, b = 2}) do
    total = total + #(value .. "x")
  end
  return total
end

local function tour(rounds)
  for n = 1, rounds do
    round(n)
  end
end

local main_calls = ""
local function print_truth()
  local calls = debug.traceback("", 2):gsub("\n", "")
  if not coroutine.running() then
    main_calls = calls
  else
    calls = calls .. main_calls
  end
  print(calls)
end

if arg[1] == "truth" then
  debug.sethook(print_truth, "c", 1)
elseif arg[1] == "spin" then
  print("ready")
  io.flush()
end
local set_stepping = ffi.C.set_stepping
set_stepping(arg[1] == "step")
tour(tonumber(arg[2]))
set_stepping(false)
