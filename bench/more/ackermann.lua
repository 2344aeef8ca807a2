local function ack(m, n)
  if m < 1 then return n + 1 elseif n < 1 then return ack(m - 1, 1) else return ack(m - 1, ack(m, n - 1)) end
end
print(("Evaluated to %f"):format(ack(3, 9) + ack(3, 8) + ack(2, 2000)))
