/* A library whose busy function has the name that -DBUSY gives. */
void BUSY(long turns);
void entry(long turns);

__attribute__((noinline)) void BUSY(long turns)
{
	while (turns--)
		__asm__ volatile("");
}

void entry(long turns)
{
	BUSY(turns);
}
