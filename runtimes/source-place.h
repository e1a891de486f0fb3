/* A place in a source file. */
#ifndef RUNTIMES_SOURCE_PLACE_H
#define RUNTIMES_SOURCE_PLACE_H

#include <stdint.h>

/* Lines and columns count from 1, and 0 is not known. */
struct source_place {
	const char *file; /* NULL if it is not known. */
	uint32_t line, column;
};

#endif
