-- A program's streams and endings.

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

-- Output has a buffer of its own, since C's drops its contents when a write would block.
do
  local MAX_PIECES, NEWLINE = 4096, 10
  local pieces, count = {}, 0

  ---Lua does not tell how much of a failed write got through, nor how much input it has buffered. Linux does.
  ---@param name "rchar"|"wchar"
  ---@return integer? bytes How many this thread has read or written.
  ---@return integer? cost How many it read to learn that.
  local function transferred(name)
    local file <close> = io.open("/proc/thread-self/io")
    local text = file and file:read("a")
    if text and text:find("^rchar: [1-9]") then return tonumber(text:match(name .. ": (%d+)")), #text end
  end

  local main, executioner = coroutine.running(), nil

  ---Lua cannot signal itself. This starts a shell that sends SIGINT when it is closed, or after a second,
  ---since nobody may be reading the output.
  local function prepare_to_die()
    executioner = executioner or io.popen(
      "exec >/dev/null 2>&1; (sleep 1; kill -INT $PPID) & read -r _; kill $!; kill -INT $PPID", "w")
  end

  ---@param text string
  local function write_all(text)
    if written == nil then written = transferred("wchar") or false end
    for tries = 1, math.maxinteger do
      if debug.gethook(main) == "external hook" then prepare_to_die() end
      local ok, cause, errno = io.stdout:write(text)
      if ok then break end
      if not (written and IS_TRANSIENT[errno]) then
        if executioner then executioner:close() end
        lose_output(cause, errno)
      end
      local now = transferred("wchar")
      text, written = text:sub(now - written + 1), now
      pause(tries)
    end
    written = written and written + #text
  end

  -- Ctrl-C raises an error in the main coroutine alone. So in this one, no piece is lost or written twice.
  local write_pieces = coroutine.wrap(function()
    while true do
      -- A pipe takes this much whole or not at all, so Ctrl-C makes the write fail instead of going on.
      local PIPE_BUF, text = 4096, table.concat(pieces, "", 1, count)
      for first = 1, #text, PIPE_BUF do write_all(text:sub(first, first + PIPE_BUF - 1)) end
      count = 0
      coroutine.yield()
    end
  end)
  io.stdout:setvbuf("no")

  function flush()
    if count > 0 then write_pieces() end
  end

  -- A terminal gets each line at once. Only a shell can tell if stdout is one, and asking it takes as long as
  -- writing this many lines.
  local flush_at, lines_before_asking = NEWLINE, 256

  local function end_line()
    flush()
    lines_before_asking = lines_before_asking - 1
    local test = lines_before_asking == 0 and io.popen("test -t 1", "w")
    if test and not test:close() then flush_at = -1 end
  end

  ---@param text string
  function puts(text)
    local last = count + 1
    pieces[last] = text
    count = last
    if flush_at == NEWLINE and text:find("\n", 1, true) then end_line() end
    if count >= MAX_PIECES then flush() end
  end

  ---@param value number
  function putf(value) puts(value ~= value and "nan" or ("%f"):format(value)) end

  ---@param value integer
  function putc(value)
    local byte, last = value & 255, count + 1
    pieces[last] = characters[byte]
    count = last
    if byte == flush_at then end_line() elseif last >= MAX_PIECES then flush() end
  end

  local input, taken, has_ended, byte_at = "", 0, false, string.byte

  ---Gives the next byte, and keeps those that came with it.
  ---@return integer
  local function refill()
    -- Whoever types the input should first see the question.
    flush()
    local before, cost = transferred("rchar")
    local byte = read_byte()
    local others = before and transferred("rchar") - before - cost - 1 or 0
    input, taken, has_ended = others > 0 and io.stdin:read(others) or "", 0, byte < 0
    return byte
  end

  ---@return integer
  function getc()
    taken = taken + 1
    return byte_at(input, taken) or has_ended and -1 or refill()
  end

  ---Runs the entry point, and ends the program.
  ---@param entry fun()
  function run(entry)
    local ok, message = pcall(entry)
    if ok then
      message = select(2, pcall(exit, 0))
    elseif message:find("stack overflow$") or message:find("too many results to unpack$") then
      message = select(2, pcall(trap, "stack overflow"))
    end
    local is_interrupted = message:find("interrupted!$")
    if is_interrupted then prepare_to_die() end
    flush()
    if not is_interrupted then fail(message) end
    if executioner then executioner:close() end
    os.exit(130)
  end
end

---@type fun(index: integer, at: integer): integer
local function system_argument(index, at)
  local text = arg and arg[index + 1]
  return text and (text:byte(at + 1) or 0) or -1
end
