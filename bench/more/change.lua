local function coin(kind) return kind < 2 and 1 or kind < 3 and 5 or kind < 4 and 10 or kind < 5 and 25 or 50 end
local function ways(amount, kinds)
  if amount == 0 then return 1 end
  if amount < 0 or kinds == 0 then return 0 end
  return ways(amount, kinds - 1) + ways(amount - coin(kinds), kinds)
end
print(("Evaluated to %f"):format(ways(700, 5)))
