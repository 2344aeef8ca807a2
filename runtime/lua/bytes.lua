-- An array of bytes holds them in words of four. Emitted code reaches the word at any address as
-- `array[at / 4]`: Lua makes a whole float key an integer, and any other is missing. An integer key gives nil
-- for a word that is not wholly in the array.

---@type fun(array: Array, at: integer): integer
local function load_u8(array, at)
  return (array[at >> 2] or check_range(array, at, 1) and array.tail) >> (at & 3) * 8 & 0xff
end

---@type fun(array: Array, at: integer, value: integer)
local function store_u8(array, at, value)
  local key, shift = at >> 2, (at & 3) * 8
  local word = array[key]
  if not word then key, word = "tail", check_range(array, at, 1) and array.tail end
  array[key] = word & ~(0xff << shift) | (value & 0xff) << shift
end

---The slow ways, for any size at any address.
---@type fun(array: Array, at: integer, size: integer): integer
local function load_bytewise(array, at, size)
  local value = 0
  for index = at + size - 1, check_range(array, at, size), -1 do
    value = value << 8 | load_u8(array, index)
  end
  return value
end
---@type fun(array: Array, at: integer, size: integer, value: integer)
local function store_bytewise(array, at, size, value)
  check_range(array, at, size)
  for index = 0, size - 1 do store_u8(array, at + index, value >> index * 8) end
end

---@type fun(array: Array, at: integer, count: integer): string
local function read_bytes(array, at, count)
  local pieces, last = {}, math.min(check_range(array, at, count) + count + 3, array.length) // 4 - 1
  for key = at >> 2, last, 64 do
    local words = math.min(64, last - key + 1)
    pieces[#pieces + 1] = pack("<" .. ("I4"):rep(words), table.unpack(array, key, key + words - 1))
  end
  pieces[#pieces + 1] = pack("<I4", array.tail)
  return table.concat(pieces):sub((at & 3) + 1, (at & 3) + count)
end

---@type fun(array: Array, at: integer, text: string)
local function write_bytes(array, at, text)
  local head = math.min(-check_range(array, at, #text) & 3, #text)
  local rest = #text - (#text - head) % 4
  for index = 1, head do store_u8(array, at + index - 1, text:byte(index)) end
  for index = head + 1, rest, 4 do array[at + index >> 2] = unpack("<I4", text, index) end
  for index = rest + 1, #text do store_u8(array, at + index - 1, text:byte(index)) end
end

---@type fun(length: integer, max_length: integer, rows: table<integer, string>): Array
local function new_bytes(length, max_length, rows)
  local array, missing = { length = length, max_length = max_length, tail = 0 }, {}
  local function add_word(key)
    local last = (array.length >> 2) - 1
    if key < 0 or key > last or key % 1 ~= 0 then return false end
    add_page(array, key | 0, last, 0)
    return true
  end
  local function address(key) return math.tointeger(key * 4) or -1 end
  function missing.__index(_, key)
    if add_word(key) then return 0 end
    if math.type(key) == "float" then return load_bytewise(array, address(key), 4) end
  end
  function missing.__newindex(_, key, value)
    if add_word(key) then array[key] = value else store_bytewise(array, address(key), 4, value) end
  end
  setmetatable(array, missing)
  for at, text in pairs(rows) do write_bytes(array, at, text) end
  return array
end

---A negative index stays out of range.
---@type fun(index: integer, offset: integer): integer
local function add_offset(index, offset) return index < 0 and index or index + offset end

---@type fun(array: Array, at: integer): integer
local function load_i8(array, at) return (load_u8(array, at) ~ 0x80) - 0x80 end

local store_i8 = store_u8

---@type fun(array: Array, at: integer): integer
local function load_u16(array, at)
  local word = at & 3 < 3 and array[at >> 2]
  return word and word >> (at & 3) * 8 & 0xffff or load_bytewise(array, at, 2)
end

---@type fun(array: Array, at: integer): integer
local function load_i16(array, at) return (load_u16(array, at) ~ 0x8000) - 0x8000 end

---@type fun(array: Array, at: integer, value: integer)
local function store_u16(array, at, value)
  local word, shift = at & 3 < 3 and array[at >> 2], (at & 3) * 8
  if not word then return store_bytewise(array, at, 2, value) end
  array[at >> 2] = word & ~(0xffff << shift) | (value & 0xffff) << shift
end

local store_i16 = store_u16

---@type fun(array: Array, at: integer): integer
local function load_i64(array, at) return array[at / 4] | array[at / 4 + 1] << 32 end

---The high word comes first, so that a trap comes before anything is written.
---@type fun(array: Array, at: integer, value: integer)
local function store_i64(array, at, value)
  array[at < 0 and -1.0 or at / 4 + 1] = value >> 32
  array[at / 4] = value & 0xffffffff
end

---@type fun(array: Array, at: integer): number
local function load_f32(array, at) return f32_from_bits(array[at / 4]) end

---@type fun(array: Array, at: integer, x: number)
local function store_f32(array, at, x) array[at / 4] = f32_to_bits(x) end

---@type fun(array: Array, at: integer): number
local function load_f64(array, at) return (unpack("<d", pack("<I4I4", array[at / 4], array[at / 4 + 1]))) end

---@type fun(array: Array, at: integer, x: number)
local function store_f64(array, at, x) store_i64(array, at, f64_to_bits(x)) end

---@type fun(to: Array, at: integer, from: Array, start: integer, count: integer)
local function copy_bytes(to, at, from, start, count)
  check_range(to, at, count)
  check_range(from, start, count)
  if (at | start | count) & 3 ~= 0 then return write_bytes(to, at, read_bytes(from, start, count)) end
  table.move(from, start >> 2, (start + count >> 2) - 1, at >> 2, to)
end

---Zeros leave the missing pages missing.
---@type fun(array: Array, at: integer, value: integer, count: integer)
local function fill_bytes(array, at, value, count)
  local stop, word = check_range(array, at, count) + count, (value & 0xff) * 0x01010101
  local aligned = math.min(at + 3 & ~3, stop)
  for index = at, aligned - 1 do store_u8(array, index, value) end
  for key = at + 3 >> 2, (stop >> 2) - 1 do
    if word ~= 0 or rawget(array, key) then array[key] = word end
  end
  for index = math.max(stop & ~3, aligned), stop - 1 do store_u8(array, index, value) end
end
