-- An array is a table from 0 that gets its elements a page at a time, so it takes memory only where it is
-- used. Only a missing element costs a call, and that call checks the index.

---@class Array
---@field length integer
---@field max_length integer
---@field tail integer|false In an array of bytes, those after the last whole word.
---@field [number] number
---Traps unless `count` elements from `index` on are in the array.
---@type fun(array: Array, index: integer, count: integer): integer
local function check_range(array, index, count)
  if index < 0 or count < 0 or count > array.length - index then trap("index out of range") end
  return index
end

---Puts `zero` in the gaps of the page that `key` is in, as far as the key `last`.
---@type fun(array: Array, key: integer, last: integer, zero: number)
local function add_page(array, key, last, zero)
  local missing = getmetatable(array)
  setmetatable(array, nil)
  for near = key & ~63, math.min(key | 63, last) do array[near] = array[near] or zero end
  setmetatable(array, missing)
end

---@type fun(length: integer, max_length: integer, zero: number, array: table): Array
local function new_elements(length, max_length, zero, array)
  local missing = {}
  function missing.__index(_, index)
    add_page(array, check_range(array, index, 1), array.length - 1, zero)
    return zero
  end
  function missing.__newindex(_, index, value)
    missing.__index(array, index)
    array[index] = value
  end
  array.length, array.max_length, array.tail = length, max_length, false
  return setmetatable(array, missing)
end

---@type fun(array: Array, count: integer): integer
local function grow(array, count)
  local old = array.length
  if count < 0 or count > array.max_length - old then return -1 end
  array.length = old + count
  if array.tail and array.tail ~= 0 and array.length >> 2 > old >> 2 then
    array[old >> 2], array.tail = array.tail, 0
  end
  return old
end

---@type fun(to: Array, at: integer, from: Array, start: integer, count: integer)
local function copy_elements(to, at, from, start, count)
  check_range(from, start, count)
  table.move(from, start, start + count - 1, check_range(to, at, count), to)
end

---@type fun(array: Array, at: integer, value: number, count: integer)
local function fill_elements(array, at, value, count)
  for index = check_range(array, at, count), at + count - 1 do array[index] = value end
end
