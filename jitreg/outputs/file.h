/* A file that an output makes in someone else's process. It is private and close-on-exec, and no
 * symlink is followed. It only grows, by write(2): a store to a mapping would be a SIGBUS once
 * somebody has cut the file short.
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

/* -EBADF if the descriptor is no longer this file's. Both are async-signal-safe. */
int64_t held_file_size(const struct held_file *file);
void held_file_close(struct held_file *file);

/* What the other descriptors of this process do with the file. */
enum other_writer { OTHER_WRITER_NONE, OTHER_WRITER_APPENDS, OTHER_WRITER_OVERWRITES };

enum other_writer held_file_other_writer(const struct held_file *file);

struct output_file {
	struct held_file held;
	bool is_new;	      /* We have made it. */
	uint64_t begun, done; /* The bytes of the appends that have begun, and have ended. */
	char path[PATH_MAX];
};

/* Sets the path that output_file_create() uses. */
__attribute__((format(printf, 3, 4))) int
output_file_name(struct output_file *file, struct problem *problem, const char *format, ...);

/* What to do if the name is taken. A leftover is a file that jitreg wrote and has let go: it comes
 * from before an exec, or from an earlier process with this id. */
enum taken_name {
	TAKEN_REFUSE,
	TAKEN_REPLACE_LEFTOVER,
	TAKEN_SHARE /* Replaces a leftover, and opens any other plain file of this user. */
};

int output_file_create(struct output_file *file, enum taken_name taken, struct problem *problem);

/* Only if it is new. */
void output_file_remove(const struct output_file *file);

/* Appends all of the bytes or none, and returns 0 or a negative errno value: -ESTALE if another
 * writer has changed the file. Threads may call it at once. Async-signal-safe, but for errno. */
int output_file_append(struct output_file *file, const void *bytes, size_t size);

/* The same for a shared file, whose size the caller has just had from held_file_size(). */
int output_file_append_shared(const struct output_file *file, uint64_t file_size, const void *bytes,
			      size_t size);

/* Puts a result of the calls above into words, and returns it. */
int output_file_refuse(const struct output_file *file, int result, struct problem *problem);

#endif
