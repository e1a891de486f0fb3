/* What the library asks /proc while it is being debugged. In a sandbox, all of it fails.
 *
 * Memory is read through the kernel, since a stack may end with its thread, and code need not be
 * readable. These calls keep errno and are no cancellation points. They need the registry's lock.
 */
#ifndef JITREG_DEBUGGER_PROCFS_H
#define JITREG_DEBUGGER_PROCFS_H

#include "dwarfgen/base/basics.h"

/* The bytes from the address to the end of their chunk, or NULL. They are valid until the next
 * call, and show the debugger's breakpoints. */
enum { PROCFS_CHUNK_SIZE = 4096 };
const uint8_t *procfs_peek(uint64_t address, size_t *size);

/* Call when the debugger may have written to the program. */
void procfs_forget(void);

/* Also into code that the program itself cannot write to. */
void procfs_write(uint64_t address, const void *bytes, size_t size);

/* Call at the end of a change. */
void procfs_close(void);

/* False if it cannot be read. */
bool procfs_tracer(uint32_t *pid);
bool procfs_tracer_is_lldb(void);

struct thread_state {
	long id;
	uint64_t pc, sp; /* 0 for a thread that is running. */
};

/* For each thread but the calling one. */
void procfs_visit_threads(void (*visit)(const struct thread_state *thread));

#endif
