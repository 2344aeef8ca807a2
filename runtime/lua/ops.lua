-- The ops that Lua has no operator for, and calls. Integers and floats never mix.

local abs, sqrt, fmod = math.abs, math.sqrt, math.fmod

-- Lua's own `//` and `%` round down.
---@type fun(a: integer, b: integer): integer
local function rem(a, b)
  if b == 0 then trap("division by zero") end
  return fmod(a, b)
end

---@type fun(a: integer, b: integer): integer
local function div(a, b) return (a - rem(a, b)) // b end

---@type fun(x: number): integer
local function ftoi(x)
  if x >= 0.0 then return x < 0x1p63 and x // 1.0 | 0 or math.maxinteger end
  return x > -0x1p63 and -(-x // 1.0 | 0) or x < 0.0 and math.mininteger or 0
end

---@type fun(x: number): integer
local function toindex(x) return x < 0x1p63 and ftoi(x) or math.mininteger end

---@type fun(value: integer): integer
local function to_i8(value) return (value & 0xff ~ 0x80) - 0x80 end

---@type fun(value: integer): integer
local function to_i16(value) return (value & 0xffff ~ 0x8000) - 0x8000 end

---@type fun(value: integer): integer
local function to_u16(value) return value & 0xffff end

local pack, unpack = string.pack, string.unpack

---@type fun(x: number): integer
local function f64_to_bits(x) return (unpack("i8", pack("d", x))) end

---@type fun(bits: integer): number
local function f64_from_bits(bits) return (unpack("d", pack("i8", bits))) end

---Only a zero or a NaN needs its bits looked at, which is slow.
---@type fun(a: number, b: number): number
local function copysign(a, b)
  return (b < 0.0 or (b == 0.0 or b ~= b) and f64_to_bits(b) < 0) and -abs(a) or abs(a)
end

---Rounds to 24 bits by Veltkamp's splitting, which is right wherever the result is a normal float.
---@type fun(x: number): number
local function to_f32(x)
  if x > 0x1p-126 and x < 0x1p127 or x < -0x1p-126 and x > -0x1p127 then
    local scaled = x * 0x20000001p0
    return scaled - (scaled - x)
  end
  return (unpack("f", pack("f", x)))
end

---A NaN's bits are moved by hand, here and back, since a conversion would make it quiet.
---@type fun(bits: integer): number
local function f32_from_bits(bits)
  if bits & 0x7fffffff <= 0x7f800000 then return (unpack("f", pack("I4", bits))) end
  return f64_from_bits(bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7fffff) << 29)
end

---@type fun(x: number): integer
local function f32_to_bits(x)
  if x == x then return (unpack("I4", pack("f", x))) end
  local bits = f64_to_bits(x)
  return bits >> 63 << 31 | 0xff << 23 | bits >> 29 & 0x7fffff
end

---The functions of one signature, by their numbers. To look for any other is to trap.
---@param first integer
---@param functions function[]
---@return table<integer, function>
local function callable(first, functions)
  local function missing(_, number) trap(number == 0 and "null function" or "wrong signature") end
  return setmetatable(table.move(functions, 1, #functions, first, {}), { __index = missing })
end

---A library's user may give an integer for a float. Arithmetic on a float could change the bits of a NaN.
---@type fun(x: number): number
local function to_f64(x) return math.type(x) == "float" and x or x * 1.0 end
