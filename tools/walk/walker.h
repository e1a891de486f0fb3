/* Walks the stacks of a process, a core, or whatever else an address space stands for, through
 * native code, registered code, code that a runtime has logged, and the runtimes that can be read.
 *
 *	walker_create()                             while the process runs
 *	walker_begin_pause(), walker_walk()...      while the threads in question stand still
 *	walker_name()...                            afterwards, and before the next pause
 *
 * One walker serves any number of pauses, and keeps what it has learnt. It prints nothing. */
#ifndef TOOLS_WALK_WALKER_H
#define TOOLS_WALK_WALKER_H

#include "tools/target/address-space.h"
#include "tools/walk/stack.h"

struct walker_options {
	const char *sysroot, *debug_folder; /* Either may be NULL. They are borrowed. */
	/* What the runtime's files say. It is borrowed, and may change between pauses, or be NULL.
	 */
	struct code_map *logged_code;
	size_t frame_limit; /* For each stack. 0 means 2^20. */
	bool wants_arguments, wants_native_lines, keeps_registers;
	bool skips_runtimes; /* The memory is no more than the copy of a stack. */
};

/* Borrows the space, whose architecture must be known, and refreshes its mappings at need. */
struct walker *walker_create(struct address_space *space, const struct walker_options *options);
void walker_destroy(struct walker *walker);

/* After the space's mappings have changed: looks for new modules, and for runtimes in those. It
 * also tries again a runtime that could not be read, so let walker_begin_pause() come first. */
void walker_update(struct walker *walker);

/* Forgets all that it has read from memory. */
void walker_begin_pause(struct walker *walker);

/* thread's notes start as zeros. */
void walker_walk(struct walker *walker, struct runtime_thread *thread, struct stack *stack);
void walker_walk_stopped(struct walker *walker, const struct target_thread *thread,
			 struct stack *stack);

/* Gives each frame its calls. Once for each walk. */
void walker_name(struct walker *walker, struct stack *stack);

/* A script of one of the frame's calls, to free(), or NULL. */
char *frame_script_text(const struct stack_frame *frame, const struct runtime_call *call,
			size_t *size);

/* The memory as this pause has read it. */
struct memory *walker_memory(struct walker *walker);

bool walker_has_runtimes(const struct walker *walker);
/* Whether a runtime is there but could not be read. It may only have been starting. */
bool walker_has_refusals(const struct walker *walker);

/* For a stack that has ended early: adds a message for each runtime that gives no frames. */
void walker_report_obstacles(struct walker *walker);

/* Sets the object of each frame of a runtime whose code is also registered, as by an agent. */
void walker_find_registered(struct walker *walker, struct stack *stack);

/* What the user should know, such as of a runtime that cannot be read or a file that is not used.
 * Each message comes once. NULL if there is no further one. */
const char *walker_next_message(struct walker *walker);

#endif
