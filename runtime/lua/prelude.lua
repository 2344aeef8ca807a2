-- The prelude of the Lua target is this file, then program.lua or library.lua, ops.lua, arrays.lua,
-- bytes.lua, system.lua and instance.lua. Emitted code gets only the paragraphs whose locals it needs,
-- and those that declare none.

-- A program and a library each have their own.
local flush, putc, puts, putf, getc, run

-- How many bytes Linux had counted as written before the current write to stdout. Any other write resets it.
local written

---@param message string
local function fail(message)
  io.stderr:write("error: ", message, "\n")
  os.exit(1)
end

-- By errno, on Linux and on the BSDs: EINTR and EAGAIN, and then EPIPE and ECONNRESET.
local IS_TRANSIENT = { [4] = true, [11] = true, [35] = true }
local IS_CLOSED = { [32] = true, [104] = true, [54] = true }

---Ends the program, because the output cannot be written.
---@param cause string
---@param errno integer
local function lose_output(cause, errno)
  if IS_CLOSED[errno] then os.exit(0) end
  fail("cannot write the output: " .. cause)
end

---Lua cannot wait for a stream, so it sleeps, and longer with each try. `os.execute` would lose a Ctrl-C.
---@param tries integer
local function pause(tries)
  local sleep = io.popen(("sleep 0.%03d"):format(math.min(tries, 100)))
  if sleep then sleep:close() end
end

---@return integer The next byte of stdin, or -1.
local function read_byte()
  for tries = 1, math.maxinteger do
    local character, cause, errno = io.stdin:read(1)
    if not cause then return character and character:byte() or -1 end
    if not IS_TRANSIENT[errno] then fail("cannot read the input: " .. cause) end
    pause(tries)
  end
end

---@type table<integer, string>
local characters = {}
for byte = 0, 255 do characters[byte] = string.char(byte) end
