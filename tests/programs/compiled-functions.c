/* Functions for a compiler to generate, and for run-compiled.c to run as JIT code. They refer to
 * nothing outside themselves. Each is called with x = 0, 1 and 2, which takes every way out. */
typedef long (*callee_t)(long);

long leaf(callee_t callee, long x);
long many_saves(callee_t callee, long x);
long several_exits(callee_t callee, long x);
long with_alloca(callee_t callee, long x);
long realigned(callee_t callee, long x);
long large_frame(callee_t callee, long x);

long leaf(callee_t callee, long x)
{
	return x * 3 + !callee;
}

long many_saves(callee_t callee, long x)
{
	long a = callee(x);
	long b = callee(a + 1);
	long c = callee(b + 2);
	long d = callee(c + 3);
	long e = callee(d + 4);

	return callee(e) + a * b + c * d + e * x;
}

long several_exits(callee_t callee, long x)
{
	if (x == 0)
		return 7;

	long a = callee(x);

	if (a == 1)
		return callee(a + x);

	long b = callee(a * 5);

	if (__builtin_expect(b == 10, 1))
		return a + b * x;
	return callee(b) - a;
}

long with_alloca(callee_t callee, long x)
{
	volatile long *memory = __builtin_alloca(16 + 32 * x);

	memory[x] = callee(x);
	return x == 1 ? memory[x] : callee(memory[x]) + x;
}

/* With alloca as well, gcc needs expressions for the CFA and for the saved registers. */
long realigned(callee_t callee, long x)
{
	_Alignas(64) volatile long aligned[2];
	volatile long *memory = __builtin_alloca(16 + 16 * x);

	aligned[0] = callee((long)aligned % 64);
	memory[0] = callee(x);
	return aligned[0] + memory[0] + x;
}

long large_frame(callee_t callee, long x)
{
	volatile long memory[9000];

	memory[x] = x;
	return callee(memory[x]) + 1;
}
