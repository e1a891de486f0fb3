/* Code for a library, or for another JIT's object. It needs no relocation. */
#ifndef PADDING
#define PADDING 1
#endif

static inline __attribute__((always_inline)) long pass_on(long (*callee)(long), long x)
{
	volatile long room[PADDING] = {x};

	return callee(room[0]) + 1; /* in pass_on */
}

long relay(long (*callee)(long), long x)
{
	/* gcc puts a line that several calls share into their abbreviation, as an implicit
	 * constant. */
	return pass_on(callee, x) + pass_on(callee, x) + pass_on(callee, x); /* in relay */
}
