-- A library's endings and streams.

---@param status integer
local function exit(status) error("exit " .. (status & 255), 0) end

---@param reason string
local function trap(reason) error("trap: " .. reason, 0) end

-- The streams are those of its host, buffers and all.
do
  local stdout, write, has_ended = io.stdout, io.stdout.write, false

  function flush()
    local ok, cause, errno = stdout:flush()
    if not ok then lose_output(cause, errno) end
  end

  ---@param text string
  function puts(text)
    local ok, cause, errno = write(stdout, text)
    if not ok then lose_output(cause, errno) end
  end

  ---The host's locale may have another point.
  ---@param value number
  function putf(value) puts(value ~= value and "nan" or (("%f"):format(value):gsub("[^-0-9a-z]+", "."))) end

  ---@param value integer
  function putc(value)
    local ok, cause, errno = write(stdout, characters[value & 255])
    if not ok then lose_output(cause, errno) end
  end

  ---@return integer
  function getc()
    if has_ended then return -1 end
    flush()
    local byte = read_byte()
    has_ended = byte < 0
    return byte
  end
end

---The arguments are its host's.
local function system_argument() return -1 end
