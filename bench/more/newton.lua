local abs = math.abs
local function root(x)
  local guess = x
  while true do
    local better = (2 * guess + x / (guess * guess)) / 3
    if abs(better - guess) < 0.000001 then return better end
    guess = better
  end
end
local sum = 0
for x = 1, 300000 do sum = sum + root(x) end
print(("Evaluated to %f"):format(sum))
