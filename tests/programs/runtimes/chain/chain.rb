def inner(count)
  sum = i = 0
  while i < count do sum = (sum + 7) % 13; i += 1 end
  sum
end

def middle(count) = inner(count) + 1
def outer(count) = middle(count) + 1

200.times { outer(10) }
$stdout.syswrite("ready\n")
outer(1 << 60)
