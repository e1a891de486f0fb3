/* The profile's records that have a stack, and the mappings of the native code in those stacks.
 *
 * The calls are async-signal-safe but for errno. They come after reader_enter(). */
#ifndef JITREG_OUTPUTS_PROFILE_WRITER_H
#define JITREG_OUTPUTS_PROFILE_WRITER_H

#include "dwarfgen/formats/profile.h"
#include "jitreg/base/retire.h"
#include "jitreg/outputs/profile/stream.h"

enum { PROFILE_DEEPEST_STACK = 1024, PROFILE_MOST_LIBRARIES = 2048, LONGEST_BUILD_ID = 64 };

/* A handler's stack may be small, so records are built here. */
struct profile_scratch {
	uint8_t head[sizeof(struct profile_deopt)]; /* A shorter one ends where this does. */
	void *pcs[PROFILE_DEEPEST_STACK];
	struct profile_mapping mapping;
	char id_and_path[LONGEST_BUILD_ID + PATH_MAX];
};

/* A library whose mappings are the newest at its addresses. The key is 0 if that is not so. */
struct written_library {
	uint64_t key, start, end;
};

struct profile_writer {
	struct retired retired;
	struct stream stream;
	pid_t pid;
	uint64_t busy_scratches;
	uint64_t library_count;
	struct written_library libraries[PROFILE_MOST_LIBRARIES];
	struct profile_scratch scratches[64];
};

/* Both write the mappings that the stack needs first. False if the record is lost. */
bool profile_append_sample(struct profile_writer *writer, uint32_t thread, uint32_t ticks,
			   const void *ucontext);

/* Without a context, the stack begins at the return address caller. */
bool profile_append_deopt(struct profile_writer *writer, uint64_t start, uint32_t id,
			  const void *ucontext, const void *caller);

#endif
