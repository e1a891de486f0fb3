/* For LLVM's JITs. Like all programs here, it says "ready" and spins in outer, middle and inner. */
long write(int fd, const void *bytes, unsigned long size);

volatile long sum;

long inner(long count)
{
	/* clang-format off */
	for (long i = 0; i < count; i++) sum = (sum + i * 7) % 13; /* in inner */
	/* clang-format on */
	return sum;
}

long middle(long count)
{
	sum = count / 3;
	return inner(count) + 1; /* in middle */
}

long outer(long count)
{
	sum = count / 5;
	return middle(count) + 1; /* in outer */
}

int main(void)
{
	write(1, "ready\n", 6);
	return outer(1L << 60) == 0;
}
