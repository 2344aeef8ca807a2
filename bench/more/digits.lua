local floor = math.floor
local function reverse(n)
  local done = 0
  while n >= 1 do
    local rest = floor(n / 10)
    done, n = done * 10 + (n - rest * 10), rest
  end
  return done
end
local found = 0
for n = 1, 4000000 do if reverse(n) == n then found = found + 1 end end
print(("Evaluated to %f"):format(found))
