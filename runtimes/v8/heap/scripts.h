/* Scripts: their names, their text, and where their lines start.
 *
 * Counting lines waits until the process runs again. So a text that the collector could move is
 * copied in the pause, and one that stays put, as all large ones do, is read later. */
#ifndef RUNTIMES_V8_HEAP_SCRIPTS_H
#define RUNTIMES_V8_HEAP_SCRIPTS_H

#include "runtimes/v8/heap/strings.h"

struct script {
	uint32_t number; /* From 1. */
	char *name;
	bool has_no_source_map;		  /* V8 has seen no comment that names one. */
	int32_t first_line, first_column; /* From 0. */
	struct flat_string source;	  /* Its width is 0 if there is none. */
	uint8_t *copy;
	ARRAY(uint32_t) line_starts;
	uint32_t counted; /* The characters that line_starts covers so far. */
};

struct scripts {
	struct intern_table table;
	size_t bytes; /* That the copies and the lines take. */
};

void scripts_init(struct scripts *scripts);
void scripts_deinit(struct scripts *scripts);

/* NULL if the object is no script. The result lasts until scripts_deinit(). */
struct script *scripts_find(struct scripts *scripts, struct heap *heap, struct object script);

/* NULL if there is none of that number. */
struct script *scripts_get(struct scripts *scripts, uint64_t number);

/* The line and column, from 1, of the character at a position. It leaves them if it fails. */
void script_locate(struct scripts *scripts, struct script *script, struct heap *heap,
		   uint32_t position, uint32_t *line, uint32_t *column);

/* As UTF-8, to free(), or NULL. */
char *script_read_text(const struct script *script, struct heap *heap, size_t *size);

#endif
