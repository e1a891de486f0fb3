/* What a JIT might compile. Its loader puts a number in place of each 00000. */
#line 3 "module_00000.c"
struct order {
	long count;
	int sizes[2];
};

static inline __attribute__((always_inline)) long relay(long (*callee)(long), long count)
{
	return callee(count) + 1; /* in relay */
}

long module_00000(long (*callee)(long), long x)
{
	volatile struct order order = {x, {3, 4}}; /* in the prologue */
	long result = relay(callee, order.count);  /* in module */

	return result + order.sizes[0]; /* in the epilogue */
}
