local function inside(x, y)
  return x * x + y * y < 250000 or x > 900 and y < 2000 and not (x * y > 3000000) or x + y > 9000
end
local found = 0
for x = 1, 6000 do for y = 1, 6000 do if inside(x, y) then found = found + 1 end end end
print(("Evaluated to %f"):format(found))
