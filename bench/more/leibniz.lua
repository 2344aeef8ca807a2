local sum, sign = 0, 1
for k = 0, 50000000 - 1 do
  sum = sum + sign / (2 * k + 1)
  sign = -sign
end
print(("Evaluated to %f"):format(4 * sum))
