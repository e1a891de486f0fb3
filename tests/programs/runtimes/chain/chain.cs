// For .NET and Mono. In .NET, the loop is replaced on the stack, and Array.ForEach is precompiled.
using System;
using System.Runtime.CompilerServices;

class Chain {
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long inner(long count) {
        long sum = 0;
        for (long i = 0; i < count; i++) sum = (sum + i * 7) % 13;
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long middle(long count) {
        long sum = 0;
        try {
            throw new Exception();
        } catch (Exception) { // A handler is code of its own, in the method's range.
            Console.WriteLine("ready");
            sum = inner(count);
        }
        return sum + 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long outer(long count) => middle(count) + 1;

    static void Main() => Array.ForEach(new[] { "" }, text => outer(1L << 60));
}
