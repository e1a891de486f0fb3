/* The memory of a live process or of a core, with its mappings.
 *
 * Nothing in it is trusted: a read gives all the bytes asked for, or fails. */
#ifndef TOOLS_TARGET_ADDRESS_SPACE_H
#define TOOLS_TARGET_ADDRESS_SPACE_H

#include "runtimes/support/allocate.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
	uint64_t start, end;
	char *path; /* NULL for anonymous memory. */
	uint64_t file_offset;
	bool writable, executable, shared; /* A core does not tell which are shared. */
	uint64_t stored_at, stored_size;   /* The part that a core holds, and where. */
};

struct address_space {
	char *name; /* For messages: "process 12", or the core's path. */
	pid_t pid;  /* 0 if a core does not say. */
	uid_t uid;  /* Its user's, or -1 likewise. */
	int fd;
	bool is_core, is_cut;
	ARRAY(struct mapping) mappings; /* In order of address. */
	uint64_t size;			/* No more can be read than this, in all. */
};

/* These return false after a message. Call deinit either way. A core takes over fd. */
bool address_space_init_process(struct address_space *space, pid_t pid);
bool address_space_init_core(struct address_space *space, const char *path, int fd);
/* A process's mappings can be had where its memory cannot. This goes on then, and reads fail. */
bool address_space_init_mappings(struct address_space *space, pid_t pid);
void address_space_deinit(struct address_space *space);

/* Where we find what the process knows by that path, to free(). It may be in a container. */
char *address_space_path(const struct address_space *space, const char *path);

/* NULL if nothing is mapped there. */
const struct mapping *address_space_mapping(const struct address_space *space, uint64_t address);

bool address_space_read(const struct address_space *space, uint64_t address, void *buffer,
			size_t size);

/* A copy to free(), or NULL. Any size is safe: it allocates only for memory that is there. */
void *address_space_copy(const struct address_space *space, uint64_t address, uint64_t size);

#endif
