/* One source map, as ECMA-426 defines it: where each stretch of a generated script came from. */
#ifndef TOOLS_FORMATS_SOURCE_MAPS_MAP_H
#define TOOLS_FORMATS_SOURCE_MAPS_MAP_H

#include "dwarfgen/base/problem.h"
#include "runtimes/source-place.h"
#include "runtimes/support/intern.h"

#include <stdio.h>

enum { LIMIT_SOURCE_MAP_BYTES = 1 << 29, LIMIT_SOURCE_MAP_NESTING = 32 };

struct source_map {
	ARRAY(struct map_segment) segments; /* In order of their place in the generated script. */
	ARRAY(const char *) sources, names;
	struct intern_table texts;
};

/* The map starts as zeros. Relative sources are taken to be in the folder. False with the problem
 * if it is damaged or past a limit. Call source_map_deinit() either way. */
bool source_map_read(struct source_map *map, FILE *in, const char *folder, struct problem *problem);
void source_map_deinit(struct source_map *map);

/* Changes the place to that in the source, or returns false. With no column, that takes a line
 * which came from one line. */
bool source_map_place(const struct source_map *map, struct source_place *place);

/* The same for a call: of a function with a name, or NULL, and declared at one place, that has
 * got to another. Both end up in one file, and one that lies elsewhere loses its line. */
bool source_map_call(const struct source_map *map, const char **name, struct source_place *declared,
		     struct source_place *place);

/* A digit's value, or -1. */
int base64_digit(char digit);

/* The path of a URL without a scheme or with "file:", to free(). Any other is copied as it is. */
char *resolve_url(const char *folder, const char *url);

#endif
