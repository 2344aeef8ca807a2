local sin, cos, exp = math.sin, math.cos, math.exp
local function wave(x) return sin(x) * exp(0 - x * 0.001) + cos(2 * x) end
local function integral(from, to, steps)
  local h, sum = (to - from) / steps, 0
  for i = 0, steps - 1 do
    local x = from + i * h
    sum = sum + wave(x) + 4 * wave(x + h / 2) + wave(x + h)
  end
  return sum * h / 6
end
print(("Evaluated to %f"):format(integral(0, 100, 800000)))
