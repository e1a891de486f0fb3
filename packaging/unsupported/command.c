/* The command, on an architecture that jitreg does not support. */
#include <stdio.h>

int main(void)
{
	fputs("jitreg: this architecture is not supported\n", stderr);
	return 1;
}
