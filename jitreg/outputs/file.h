/* A file that an output makes in someone else's process. It is private and close-on-exec, and it
 * is always new: no symlink is followed, and another writer's file is never touched.
 *
 * No call here raises a signal or is a cancellation point. */
#ifndef JITREG_OUTPUTS_FILE_H
#define JITREG_OUTPUTS_FILE_H

#include "dwarfgen/base/basics.h"
#include "dwarfgen/base/problem.h"
#include "jitreg/outputs/settings.h"

#include <limits.h>
#include <sys/types.h>

/* A program may close descriptors that are not its own, and then open others. */
struct held_file {
	int fd;
	dev_t device;
	ino_t inode;
};

/* Returns 0 or a negative errno value. */
int held_file_open(struct held_file *file, const char *path, int flags);

/* -EBADF if the descriptor is no longer this file's. Async-signal-safe. */
int64_t held_file_size(const struct held_file *file);
void held_file_close(struct held_file *file);

struct output_file {
	struct held_file held;
	char path[PATH_MAX];
};

/* Sets the path that output_file_create() uses. */
__attribute__((format(printf, 3, 4))) int
output_file_name(struct output_file *file, struct problem *problem, const char *format, ...);

/* For a name that perf expects, a file that jitreg wrote and has let go is replaced: it comes from
 * before an exec, or from an earlier process with this id. */
enum leftover { LEFTOVER_KEEP, LEFTOVER_REPLACE };

int output_file_create(struct output_file *file, enum leftover leftover, struct problem *problem);
void output_file_remove(const struct output_file *file);

/* These return 0 or a negative errno value. Async-signal-safe, but for errno. */
int output_file_write(const struct output_file *file, uint64_t offset, const void *bytes,
		      size_t size);

/* A store to a mapped page that the disk has no room for is a SIGBUS, and both of these prevent it.
 * The first leaves what is there, and the second is the faster. */
int output_file_reserve(const struct output_file *file, uint64_t offset, uint64_t size);
int output_file_write_zeros(const struct output_file *file, uint64_t offset, uint64_t size);

/* It never makes the file longer. */
int output_file_trim(const struct output_file *file, uint64_t size);

/* The first eight bytes go last, so after a kill the place has either zeros there or everything. */
static inline void store_records(uint8_t *place, const uint8_t *records, size_t size)
{
	memcpy(place + sizeof(uint64_t), records + sizeof(uint64_t), size - sizeof(uint64_t));
	publish_u64(place, load_u64(records));
}

/* Puts a result of the calls above into words, and returns it. -ESTALE is for another writer. */
int output_file_refuse(const struct output_file *file, int result, struct problem *problem);

#endif
