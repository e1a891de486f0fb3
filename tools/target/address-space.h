/* The memory of a live process or of a core, with its mappings.
 *
 * Nothing in it is trusted: a read gives all the bytes asked for, or fails. */
#ifndef TOOLS_TARGET_ADDRESS_SPACE_H
#define TOOLS_TARGET_ADDRESS_SPACE_H

#include "dwarfgen/base/memory.h"
#include "dwarfgen/base/problem.h"
#include "tools/target/thread.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
	uint64_t start, end;
	char *path; /* NULL for anonymous memory. */
	uint64_t file_offset;
	uint64_t inode;			   /* 0 if it is not known. */
	bool writable, executable, shared; /* A core does not tell which are shared. */
	bool is_cut;			   /* A core should hold more of it, but ends. */
	uint64_t stored_at, stored_size;   /* The part that a core holds, and where. */
};

struct address_space {
	char *name;	   /* For messages: "process 12", or the core's path. */
	pid_t pid;	   /* 0 if a core does not say. */
	uid_t uid;	   /* Its user's, or -1 likewise. */
	pid_t own_pid;	   /* As the process itself knows it, which differs in a container. */
	pid_t forked_from; /* Its parent, if it has forked and not run another program, or 0. */
	pid_t task; /* Ask /proc about this thread of a process: the first one may have ended. */
	const struct architecture *architecture; /* NULL for the core of another machine. */
	int fd;
	struct memory *source; /* If it is set, all reads go there, as to a debugger. */
	bool is_core, is_cut;
	ARRAY(struct mapping) mappings; /* In order of address. */
	uint64_t size;			/* No more can be read than this, in all. */
	uint64_t vdso;			/* Where that is, or 0. */
	uint64_t signature_bits;	/* Those of a return address that may hold a signature. */

	/* Only a core has these. */
	struct target_threads threads;
	char *program; /* The kernel's short name for it, or NULL. */
	time_t written;
};

/* These return 0, or a negative value with the reason in problem. Call deinit either way. A core
 * takes over fd, and may be compressed with zstd. A reason follows its path, as "is cut short". */
int address_space_open_process(struct address_space *space, pid_t pid, struct problem *problem);
int address_space_open_core(struct address_space *space, const char *path, int fd,
			    struct problem *problem);
/* A process whose memory comes through its debugger, who may be the only one with the right. */
int address_space_open_debugged(struct address_space *space, pid_t pid, struct memory *source,
				struct problem *problem);

void address_space_forget_mappings(struct address_space *space);
/* Reads a process's mappings again. */
void address_space_refresh(struct address_space *space);

/* The same, but they return false after a message. */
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

/* Also reads what a process has mapped since its mappings were read. */
bool address_space_read_fresh(const struct address_space *space, uint64_t address, void *buffer,
			      size_t size);

/* A copy to free(), or NULL. Any size is safe: it allocates only for memory that is there. */
void *address_space_copy(const struct address_space *space, uint64_t address, uint64_t size);

#endif
