/* The profile's file, and its records that have a stack, with the mappings of the native code in
 * those stacks. After a failure nothing more is appended. */
#ifndef JITREG_OUTPUTS_PROFILE_WRITER_H
#define JITREG_OUTPUTS_PROFILE_WRITER_H

#include "jitreg/base/host.h"
#include "jitreg/outputs/file.h"

/* These need the registry's lock. There is one writer at a time. */

/* Returns the file for the caller to create, or NULL if out of memory. */
struct output_file *profile_writer_open(void);

/* Lets stacks be written, once the file has the header and all the code. */
void profile_writer_publish(void);

/* Returns the first failure of any append, as a negative errno value. size may be 0. */
int profile_writer_append(const void *records, size_t size);
uint64_t profile_writer_ticks(void);

/* In a forked child. Async-signal-safe. */
void profile_writer_disown(void);
void profile_writer_close(void);

/* A thread's registers and the top of its stack, as they were a moment ago. */
struct stack_copy {
	struct registers registers;
	const void *bytes;
	size_t size;
	bool may_have_closed_code; /* A library has been closed since then, or just before. */
};

/* Such samples reach the file together, at the second call. */
void profile_write_copied_sample(uint32_t thread, uint32_t ticks, const struct stack_copy *copy);
void profile_flush_copied_samples(void);

/* These two need no lock, and are async-signal-safe but for errno. Signals must be blocked. */
void profile_write_sample(uint32_t thread, uint32_t ticks, const void *ucontext);

/* Without a context, the stack begins at the return address caller. With neither, there is none. */
void profile_write_deopt(uint64_t start, uint32_t id, const void *ucontext, const void *caller);

#endif
