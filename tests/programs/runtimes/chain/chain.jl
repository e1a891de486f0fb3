@noinline function inner(count)
    sum = 0
    for i in 1:count; sum = (sum + i * 7) % 13; end # in inner
    sum
end

@noinline function middle(count)
    sum = inner(count) # in middle
    sum + 1
end

@noinline function outer(count)
    sum = middle(count) # in outer
    sum + 1
end

outer(1)
ccall(:write, Cssize_t, (Cint, Cstring, Csize_t), 1, "ready\n", 6)
exit(outer(1 << 60))
