-- The KIR runtime. An i64 is a Lua integer and an f64 a Lua float, and the two never mix.

local sqrt, fmod, write = math.sqrt, math.fmod, io.stdout.write
local stdin, stdout = io.stdin, io.stdout

---Ends the program, because the output cannot be written.
---@param cause string
---@param errno integer
local function lose_output(cause, errno)
  local EPIPE = 32
  if errno == EPIPE then os.exit(0) end
  io.stderr:write("error: cannot write the output: ", cause, "\n")
  os.exit(1)
end

local function flush()
  local ok, cause, errno = stdout:flush()
  if not ok then lose_output(cause, errno) end
end

---@param status integer
local function exit(status)
  flush()
  os.exit(status & 255)
end

---@param reason string
local function trap(reason)
  flush()
  io.stderr:write("trap: ", reason, "\n")
  os.exit(70)
end

---@type table<integer, string>
local characters = {}
for byte = 0, 255 do characters[byte] = string.char(byte) end

---@param value integer
local function putc(value)
  local ok, cause, errno = write(stdout, characters[value & 255])
  if not ok then lose_output(cause, errno) end
end

---@param value number
local function putf(value)
  local ok, cause, errno = write(stdout, value ~= value and "nan" or ("%f"):format(value))
  if not ok then lose_output(cause, errno) end
end

local NEWLINE, END = 10, -1
local last_read = NEWLINE

---@return integer
local function getc()
  if last_read ~= END then
    -- A new line may have to be typed first, so its reader should see the question.
    if last_read == NEWLINE then flush() end
    local character = stdin:read(1)
    last_read = character and character:byte() or END
  end
  return last_read
end

---A table that gets its elements a page at a time. Only a missing element costs a call, and that
---call checks the index.
---@param length integer
---@param zero number
---@param elements table<integer, number>
---@return table<integer, number>
local function array(length, zero, elements)
  local missing = {}
  function missing.__index(_, index)
    if index < 0 or index >= length then trap("index out of range") end
    local first, last = index & ~63, math.min(index | 63, length - 1)
    setmetatable(elements, nil)
    for near = first, last do elements[near] = elements[near] or zero end
    setmetatable(elements, missing)
    return zero
  end
  function missing.__newindex(_, index, value)
    missing.__index(elements, index)
    elements[index] = value
  end
  return setmetatable(elements, missing)
end

-- The ops that Lua lacks. Its own `//` and `%` round down, and its `>>` shifts in zeros.

---@type fun(a: integer, b: integer): integer
local function rem(a, b)
  if b == 0 then trap("division by zero") end
  return fmod(a, b)
end

---@type fun(a: integer, b: integer): integer
local function div(a, b) return (a - rem(a, b)) // b end

---@type fun(a: integer, b: integer): integer
local function sar(a, b) return a < 0 and ~(~a >> (b & 63)) or a >> (b & 63) end

---@type fun(x: number): number
local function trunc(x) return x < 0.0 and -(-x // 1.0) or x // 1.0 end

---@type fun(x: number): number
local function round(x)
  local whole = trunc(x)
  return x - whole >= 0.5 and whole + 1.0 or x - whole <= -0.5 and whole - 1.0 or whole
end

---@type fun(x: number): integer
local function ftoi(x)
  if x >= 0.0 then return x < 0x1p63 and x // 1.0 | 0 or math.maxinteger end
  return x > -0x1p63 and -(-x // 1.0 | 0) or x < 0.0 and math.mininteger or 0
end

---@type fun(a: number, b: number): number
local function fmin(a, b) return (a < b or b ~= b or a == b and 1.0 / a < 0.0) and a or b end

---@type fun(a: number, b: number): number
local function fmax(a, b) return (a > b or b ~= b or a == b and 1.0 / a > 0.0) and a or b end

---@type table<string, fun(x: number, y: number?): number>
local libm = {
  sin = math.sin, cos = math.cos, tan = math.tan, asin = math.asin, acos = math.acos,
  atan = math.atan, atan2 = math.atan, exp = math.exp, log = math.log,
  log2 = function(x) return math.log(x, 2) end,
  log10 = function(x) return math.log(x, 10) end,
  pow = function(x, y) return x ^ y end,
}

---Runs the entry point, and ends the program.
---@param entry fun()
local function run(entry)
  local ok, message = pcall(entry)
  if ok then exit(0) end
  if message:find("stack overflow$") then trap("stack overflow") end
  flush()
  if message:find("interrupted!$") then os.exit(130) end
  io.stderr:write("error: ", message, "\n")
  os.exit(1)
end
