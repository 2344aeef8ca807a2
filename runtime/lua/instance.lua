-- What an instance of a library has of its caller's, and what it lends.

---@type fun(imports: table?, module: string, name: string): function
local function find_import(imports, module, name)
  local functions = type(imports) == "table" and imports[module]
  local found = type(functions) == "table" and functions[name]
  return found or error(("nothing supplies the import %q of %q"):format(name, module), 0)
end

---@type fun(array: Array): table
local function exported_bytes(array)
  return {
    size = function() return array.length end,
    read = function(_, at, count) return read_bytes(array, at | 0, count | 0) end,
    write = function(_, at, text) write_bytes(array, at | 0, text) end,
  }
end
