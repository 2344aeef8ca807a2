-- What the host calls need of a platform, as kir/library/host/system.kir describes it. Lua knows nothing of
-- folders, links or fractions of a second, so it asks the shell about those.

-- WASI's numbers for Linux's errors. Any other is 29.
local WASI_ERRORS = {
  63, 44, [4] = 27, [6] = 60, [9] = 8, [11] = 6, [12] = 48, [13] = 2, [16] = 10, [17] = 20, [18] = 75,
  [20] = 54, [21] = 31, [22] = 28, [23] = 41, [24] = 33, [26] = 74, [27] = 22, [28] = 51, [29] = 70,
  [30] = 69, [31] = 34, [32] = 64, [36] = 37, [39] = 55, [40] = 32, [122] = 19,
}
---Takes what a function of `io` or `os` gives.
---@type fun(result: any, cause: string?, errno: integer?): integer
local function or_error(result, _, errno)
  return result and (type(result) == "number" and result or 0) or -(WASI_ERRORS[errno] or 29)
end

local COMMAND_ERRORS = {
  ["Permission denied"] = 2, ["File exists"] = 20, ["File too large"] = 22, ["Invalid argument"] = 28,
  ["No such file or directory"] = 44, ["No space left on device"] = 51, ["Not a directory"] = 54,
  ["Operation not permitted"] = 63, ["Read-only file system"] = 69,
}
---Runs a command, in which `$file` is the path. Gives what it prints, or nil and an error.
---@type fun(command: string, path: string?): string?, integer?
local function ask_shell(command, path)
  local quoted = "'" .. (path or ""):gsub("'", [['\'']]) .. "'"
  local pipe = io.popen("export LC_ALL=C; exec 2>&1 </dev/null; file=" .. quoted .. "; " .. command)
  if not pipe then return nil, -29 end
  local printed = pipe:read("a") or ""
  if pipe:close() then return printed end
  return nil, -(COMMAND_ERRORS[printed:match(": ([^:\n]*)\n$")] or 29)
end

---A file, or the absolute path of a folder, with no link in it.
---@type table<integer, any>
local by_descriptor = { [2] = io.stderr }

---@type fun(thing: string|file*): integer
local function new_descriptor(thing)
  local descriptor = 3
  while by_descriptor[descriptor] do descriptor = descriptor + 1 end
  by_descriptor[descriptor] = thing
  return descriptor
end

---@type fun(folder: integer, array: Array, at: integer, length: integer): string
local function path_of(folder, array, at, length)
  return by_descriptor[folder] .. "/" .. read_bytes(array, at, length)
end

---Gives the length.
---@type fun(array: Array, at: integer, text: string): integer
local function put_string(array, at, text)
  write_bytes(array, at, text)
  return #text
end

local function system_flush() flush() end

---Lua does not tell what `io.stdin` holds.
local function system_holds_input() return 1 end

---`trap` adds the start and the end of the lines itself.
---@type fun(array: Array, at: integer, count: integer)
local function system_trap(array, at, count) trap(read_bytes(array, at, count):sub(#"trap: " + 1, -2)) end

local latest_time = 0
---@type fun(is_monotonic: integer): integer
local function system_clock(is_monotonic)
  local now = math.tointeger(tonumber(ask_shell("date +%s%N") or "")) or os.time() * 1000000000
  latest_time = math.max(latest_time, now)
  return is_monotonic == 1 and latest_time or now
end

---@param time integer
local function system_sleep(time)
  ask_shell(("sleep %d.%09d"):format(time // 1000000000, time % 1000000000))
end

---@type fun(array: Array, at: integer, count: integer): integer
local function system_random(array, at, count)
  local source <close> = io.open("/dev/urandom", "rb")
  local bytes = source and source:read(count)
  return bytes and put_string(array, at, bytes) or -29
end

---C asks for a seek between reading and writing. On a pipe, that fails, and Lua would wait for all bytes.
---@type fun(file: integer, array: Array, at: integer, count: integer): integer
local function system_read(file, array, at, count)
  local bytes, cause, errno = by_descriptor[file]:read(by_descriptor[file]:seek() and count or 1)
  return cause and or_error(nil, cause, errno) or put_string(array, at, bytes or "")
end

---@type fun(file: integer, array: Array, at: integer, count: integer): integer
local function system_write(file, array, at, count)
  by_descriptor[file]:seek()
  written = nil
  local failure = or_error(by_descriptor[file]:write(read_bytes(array, at, count)))
  return failure < 0 and failure or count
end

---@type fun(file: integer, offset: integer, from: integer): integer
local function system_seek(file, offset, from)
  return or_error(by_descriptor[file]:seek(from == 0 and "set" or from == 1 and "cur" or "end", offset))
end

---Runs a command on an open file, whose name may be another's by now. Lua does not tell its descriptor, but
---Linux shows which one moves when it does.
---@type fun(command: string, file: file*): integer
local function on_open_file(command, file)
  local position, found = file:seek(), false
  if not position then return -28 end
  ---@type fun(descriptor: integer, place: integer): boolean
  local function follows(descriptor, place)
    local facts <close> = file:seek("set", place) and io.open("/proc/self/fdinfo/" .. descriptor)
    return facts and facts:read("l") == "pos:\t" .. place or false
  end
  for descriptor = 0, 4095 do
    found = follows(descriptor, 1) and follows(descriptor, 2) and descriptor
    if found then break end
  end
  file:seek("set", position)
  if not found then return -58 end
  return select(2, ask_shell(command .. " /proc/self/fd/" .. found)) or 0
end

---@type fun(file: integer, size: integer): integer
local function system_resize(file, size) return on_open_file("truncate -s " .. size, by_descriptor[file]) end

---@type fun(file: integer): integer
local function system_sync(file) return on_open_file("sync", by_descriptor[file]) end

---@type fun(descriptor: integer): integer
local function system_close(descriptor)
  local thing = by_descriptor[descriptor]
  by_descriptor[descriptor] = nil
  return io.type(thing) and or_error(thing:close()) or 0
end

---The shell gets a pipe of ours for one stream, so it is asked in the way that leaves the other to it.
---@type fun(descriptor: integer): integer
local function system_is_terminal(descriptor)
  local test = io.popen("test -t " .. descriptor, descriptor == 0 and "r" or "w")
  return test and test:close() and 1 or 0
end

---@type integer[]
local root_descriptors = {}
---@type fun(path: string): string?, integer?
local function real_path(path)
  local printed, failure = ask_shell('ls -d "$file/." >/dev/null && cd -P "$file" && pwd -P', path)
  return printed and printed:sub(1, -2), failure
end

---@type fun(array: Array, at: integer, length: integer): integer
local function system_open_root(array, at, length)
  if length == 0 then return -44 end
  -- If stdin, stdout or stderr is closed, a file must not take its place.
  for spare = -3, -1 do by_descriptor[spare] = by_descriptor[spare] or io.open("/dev/null") end
  local path, failure = real_path((read_bytes(array, at, length):gsub("^[^/]", "./%0")))
  if not path then return failure end
  table.insert(root_descriptors, new_descriptor(path))
  return root_descriptors[#root_descriptors]
end

---@type fun(folder: integer, array: Array, at: integer, length: integer): integer
local function system_enter(...) return new_descriptor(path_of(...)) end

---Lua's modes cannot do at once all that the flags ask.
---@type fun(folder: integer, array: Array, at: integer, length: integer, flags: integer): integer
local function system_open(folder, array, at, length, flags)
  local path = path_of(folder, array, at, length)
  local mode = flags & 32 ~= 0 and (flags & 1 ~= 0 and "a+b" or "ab") or flags & 2 ~= 0 and "r+b" or "rb"
  -- Renaming a file to itself does nothing but tell if it is there.
  local is_missing = or_error(os.rename(path, path)) == -44
  if is_missing and flags & 4 == 0 then return -44 end
  if flags & 8 ~= 0 then
    local _, failure = ask_shell('set -C; : >"$file"', path)
    if failure then return failure end
  elseif is_missing or flags & 16 ~= 0 then
    local made <close>, cause, errno = io.open(path, flags & 16 ~= 0 and "wb" or "ab")
    if not made then return or_error(nil, cause, errno) end
  end
  local file, cause, errno = io.open(path, mode)
  if not file then return or_error(nil, cause, errno) end
  file:setvbuf("no")
  file:seek("set")
  return new_descriptor(file)
end

local STATUS_COMMANDS = {
  [0] = 'if test -h "$file"; then echo 7; elif test -d "$file"; then echo 3; '
    .. 'elif test -f "$file"; then echo 4; elif test -e "$file"; then echo 0; fi',
  'stat -c %s "$file"',
  'date -r "$file" +%s%N',
  [4] = 'stat -c %i "$file"',
}
---@type fun(folder: integer, array: Array, at: integer, length: integer, what: integer): integer
local function system_status(folder, array, at, length, what)
  local path = path_of(folder, array, at, length)
  local printed, failure = ask_shell(STATUS_COMMANDS[what], path)
  if printed ~= "" then return failure or math.max(math.tointeger(tonumber(printed)) or 0, 0) end
  -- `test` does not say why there is nothing.
  local file <close>, cause, errno = io.open(path)
  return file and -29 or or_error(nil, cause, errno)
end

---@type fun(folder: integer, array: Array, at: integer, length: integer, ...): integer
local function system_read_link(folder, array, at, length, text, text_at, room)
  local printed, failure = ask_shell('readlink "$file"', path_of(folder, array, at, length))
  return failure or put_string(text, text_at, printed:sub(1, -2):sub(1, room))
end

---@type fun(folder: integer, array: Array, at: integer, length: integer): integer
local function system_make_folder(...) return select(2, ask_shell('mkdir "$file"', path_of(...))) or 0 end

---@type fun(folder: integer, array: Array, at: integer, length: integer): integer
local function system_remove(...) return or_error(os.remove(path_of(...))) end

---@type fun(folder: integer, array: Array, at: integer, length: integer, ...): integer
local function system_rename(folder, array, at, length, ...)
  local result = or_error(os.rename(path_of(folder, array, at, length), path_of(...)))
  -- If one folder lies within another, a link may be in its place now. Then nothing is there any more.
  for _, root in ipairs(#root_descriptors > 1 and root_descriptors or {}) do
    if real_path(by_descriptor[root]) ~= by_descriptor[root] then by_descriptor[root] = "/dev/fd/gone" end
  end
  return result
end

local listed_names
---@type fun(folder: integer, array: Array, at: integer, length: integer): integer
local function system_start_list(...)
  local printed, failure = ask_shell('find "$file/" -mindepth 1 -maxdepth 1 -print0', path_of(...))
  listed_names = printed and printed:gmatch("([^/\0]*)\0")
  return failure or 0
end
---@type fun(array: Array, at: integer): integer
local function system_next_name(array, at) return put_string(array, at, listed_names() or "") end
