local function has_factor(n)
  local d = 2
  while d * d <= n do
    if n % d == 0 then return true end
    d = d + 1
  end
  return false
end
local found = 0
for n = 2, 300000 do if not has_factor(n) then found = found + 1 end end
print(("Evaluated to %f"):format(found))
