/* For tests of memory that must not grow. */
#ifndef TESTS_RESIDENT_H
#define TESTS_RESIDENT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline long resident_kib(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	char text[128];

	if (!file || !fgets(text, sizeof text, file))
		abort();
	fclose(file);
	return strtol(strchr(text, ' '), NULL, 10) * (getpagesize() / 1024);
}

#endif
