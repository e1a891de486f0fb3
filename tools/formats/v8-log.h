/* Reads the log that V8 writes for --prof, --log-code and --log-deopt, one record at a time.
 *
 * Memory grows with the scripts and functions in the log, and not with its ticks. Unknown records
 * and extra columns are skipped. A cut or damaged log gives its whole records and a warning. */
#ifndef TOOLS_FORMATS_V8_LOG_H
#define TOOLS_FORMATS_V8_LOG_H

#include "jitreg/jitreg.h"

#include <stdbool.h>

struct v8_code {
	/* Passes description_check(). It has no unwind information, and no deopt points: the log
	 * tells of those only when they are taken. An anonymous function is "(anonymous)". */
	struct jitreg_code code;
	const uint32_t *columns; /* For each inlining id, where that function is declared. */
	bool is_bytecode;	 /* No machine code: only the stacks of ticks point into it. */
	uint64_t copy_distance;	 /* For a second copy of a builtin, how far it is from the first. */
};

/* Whether the code is part of V8's own file: a builtin or the handler of a bytecode. */
static inline bool v8_is_builtin(const struct jitreg_code *code)
{
	return code->kind == JITREG_KIND_BUILTIN ||
	       (code->kind == JITREG_KIND_INTERPRETER && !code->line);
}

struct v8_tick {
	const uint64_t *pcs; /* The interrupted instruction, and then an address in each caller. */
	size_t pc_count;
	bool in_garbage_collector;
	bool follows_loss; /* V8 has dropped at least one tick. */
};

/* Any function may be NULL. What they are given lasts until they return. */
struct v8_log_handler {
	void *context;
	/* New code replaces all that it overlaps. The same code may come again, with more detail.
	 */
	void (*code)(void *context, const struct v8_code *code);
	void (*move)(void *context, uint64_t from, uint64_t to);
	void (*remove)(void *context, uint64_t start);
	/* The code at start has bailed out. Ids count the log's deopts, and the offset is unknown
	 * and 0. Check `inlined` against the code, whose record may be missing. */
	void (*deopt)(void *context, uint64_t start, const struct jitreg_deopt *deopt);
	/* start is where the file's first byte would be, if the mapping reached back that far. */
	void (*library)(void *context, const char *path, uint64_t start, uint64_t end);
	void (*interval)(void *context, uint64_t microseconds);
	void (*tick)(void *context, const struct v8_tick *tick);
};

/* fd stays open. path is for messages and progress. Returns EXIT_SUCCESS, or EXIT_FAILURE after a
 * message. */
int v8_log_read(int fd, const char *path, const struct v8_log_handler *handler);

#endif
