/* Another JIT for scripted.c, with a descriptor of its own. Its function N is "otherN". */
#include <stdio.h>
#include <string.h>

#include "../../bench/baseline/baseline.c" /* NOLINT(bugprone-suspicious-include) */

void add_other(char *at, int number);
void add_other(char *at, int number)
{
	/* sub rsp, 8; mov rax, rdi; mov rdi, rsi; call rax; add rsp, 8; ret */
	static const unsigned char code[] = {0x48, 0x83, 0xec, 8,    0x48, 0x89, 0xf8, 0x48, 0x89,
					     0xf7, 0xff, 0xd0, 0x48, 0x83, 0xc4, 8,    0xc3};
	char name[32];

	snprintf(name, sizeof name, "other%d", number);
	memcpy(at, code, sizeof code);
	baseline_add(at, sizeof code, name, "other.js", 1, 8);
}
