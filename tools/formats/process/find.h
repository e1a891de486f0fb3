/* Finds the jitdumps, perf maps and logs of a process or a core: among its mappings and its open
 * files, and by its id in /tmp, its working folder, the folder of its jitdump and that of the core.
 * A child that has run no other program since its fork also has its parents' files.
 *
 * Anyone can write to /tmp, and ids are used again. So a file is refused, with a message, if it is
 * another user's or names another process. */
#ifndef TOOLS_FORMATS_PROCESS_FIND_H
#define TOOLS_FORMATS_PROCESS_FIND_H

#include "tools/formats/read.h"
#include "tools/target/address-space.h"

struct runtime_file {
	char *path;
	int fd;
	enum file_kind kind;
	bool is_empty;	   /* All that it has may be waiting in a buffer. */
	bool is_inherited; /* It is of a process that this one was forked from. */
};

struct runtime_files {
	ARRAY(struct runtime_file) list;
};

void runtime_files_deinit(struct runtime_files *files);

void process_files_find(struct runtime_files *files, const struct address_space *space,
			const struct stdio_buffers *unwritten);

/* Says why a file that was found is not used, and how to use it all the same. */
void refuse_found_file(const char *path, const char *reason);

#endif
