/* The jitdumps and perf maps of one process in a perf.data file.
 *
 * A jitdump on the file's clock is read in step with the samples. Without times, an address that
 * several functions have had gets the name of none. */
#ifndef TOOLS_FORMATS_PERF_JIT_FILES_H
#define TOOLS_FORMATS_PERF_JIT_FILES_H

#include "runtimes/events.h"
#include "tools/formats/perf/header.h"

struct jit_file {
	const char *dump; /* The path as it was mapped, or NULL for a perf map. */
	uint32_t pid;	  /* Of its writer. */
	uint64_t until;	  /* For a child, the time of the fork. */
	bool was_opened;
	int fd;
	struct jitdump *reading; /* NULL unless that is open. */
};

/* It starts as zeros. */
struct jit_files {
	ARRAY(struct jit_file) list;
	bool has_looked_for_map;
};

/* A process maps its jitdump to tell perf of it. */
bool is_jitdump_path(const char *path);

/* The path must outlast the files. */
void jit_files_add_dump(struct jit_files *files, const char *path, uint32_t pid);
void jit_files_inherit(struct jit_files *child, const struct jit_files *parent, uint32_t parent_pid,
		       uint64_t time);

/* Gives the sink all code up to a time. It must stay the same, and outlast the files. */
void jit_files_read_until(struct jit_files *files, const struct perf_header *header, uint32_t pid,
			  uint64_t time, const struct event_sink *sink);
void jit_files_deinit(struct jit_files *files);

#endif
