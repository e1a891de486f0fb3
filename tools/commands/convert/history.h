/* Follows one file's account of a process: what is at each address by its end, and how often it has
 * put code in each range before. */
#ifndef TOOLS_COMMANDS_CONVERT_HISTORY_H
#define TOOLS_COMMANDS_CONVERT_HISTORY_H

#include "tools/code/kept-code.h"
#include "tools/support/file-kind.h"
#include "tools/support/range-tree.h"
#include "tools/target/stdio-buffers.h"

struct range_history {
	uint64_t uses;
	struct runtime_code *code; /* NULL once it is gone. */
};

struct code_history {
	struct intern_table *strings;
	struct intern_table ranges; /* From a struct address_range to its struct range_history. */
	struct range_tree present;  /* Those that have code. */
	const struct architecture *target; /* NULL if the file does not say. */
	uint64_t builtins_distance;	   /* To a second copy of V8's builtins, or 0. */
};

void code_history_init(struct code_history *history, struct intern_table *strings);

/* Destroys the code that is still in the ranges. */
void code_history_deinit(struct code_history *history);

/* Reads a jitdump, a perf map or a V8 log, from its start. Returns EXIT_SUCCESS, or EXIT_FAILURE
 * after a message. */
int code_history_read(struct code_history *history, int fd, enum file_kind kind, const char *path,
		      const struct stdio_buffers *unwritten);

#endif
