#include "glue.h"

#include <stdio.h>

void check(int result)
{
	if (result < 0)
		fprintf(stderr, "%s\n", jitreg_last_error());
}

__attribute__((constructor)) static void describe_luajit(void)
{
	static struct vm_map map;

	/* LuaJIT throws its errors through the interpreter, whose rules now come from jitreg. */
	check(jitreg_enable(JITREG_OUTPUT_UNWINDER));
	map_vm(&map);
	add_layout(&map);
	add_vm(&map);
}
