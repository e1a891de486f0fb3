/* Finds the jitdumps, perf maps and V8 logs of a process or a core: among its mappings and its open
 * files, and by its id in /tmp, its working folder, the folder of its jitdump and that of the core.
 *
 * Anyone can write to /tmp, and ids are used again. So a file is refused, with a message, if it is
 * another user's or names another process. */
#ifndef TOOLS_COMMANDS_CONVERT_PROCESS_FILES_H
#define TOOLS_COMMANDS_CONVERT_PROCESS_FILES_H

#include "tools/support/file-kind.h"
#include "tools/target/address-space.h"

struct runtime_file {
	char *path;
	int fd;
	enum file_kind kind;
};

struct runtime_files {
	ARRAY(struct runtime_file) list;
};

static inline bool is_runtime_file(enum file_kind kind)
{
	return kind == FILE_JITDUMP || kind == FILE_PERF_MAP || kind == FILE_V8_LOG;
}

void runtime_files_deinit(struct runtime_files *files);

void process_files_find(struct runtime_files *files, const struct address_space *space);

/* Says why a file that was found is not used, and how to use it all the same. */
void refuse_found_file(const char *path, const char *reason);

#endif
