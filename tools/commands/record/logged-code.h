/* Keeps up with the perf maps, jitdumps and logs of a process that is running. They are looked for
 * only once a stack has had code that nothing else explains. */
#ifndef TOOLS_COMMANDS_RECORD_LOGGED_CODE_H
#define TOOLS_COMMANDS_RECORD_LOGGED_CODE_H

#include "tools/formats/process/load.h"

/* It starts as zeros. */
struct logged_code {
	struct code_map map;
	struct runtime_files files;
	bool is_wanted;
	uint64_t size;		  /* Of all the files, as they were read. */
	uint64_t next_read, rest; /* When to read again, and how long the last wait was. */
};

/* Before a sample. False if the files have grown, but it is too soon to read them again: an address
 * may have other code by now. */
bool logged_code_update(struct logged_code *logged, const struct address_space *space);
void logged_code_deinit(struct logged_code *logged);

#endif
