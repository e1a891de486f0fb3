/* The outputs beyond the debuggers: which are on, and what each is told.
 *
 * An output that is on has been told of all registered code. It is called under the registry's
 * lock, so it must not call the public functions that take it.
 * A call that fails returns refuse(): the output is then stopped, and the reason goes to the caller
 * of jitreg_enable(), or else to stderr.
 *
 * A forked child restarts the outputs that have files, but only once it is clear that it runs on:
 * at its first change, at exit(), or when it has not executed another program for a while. */
#ifndef JITREG_OUTPUTS_OUTPUTS_H
#define JITREG_OUTPUTS_OUTPUTS_H

#include "dwarfgen/base/problem.h"
#include "dwarfgen/base/writer.h"
#include "dwarfgen/image/function.h"
#include "jitreg/jitreg.h"

/* Any call may be NULL. */
struct output {
	const char *name; /* As in $JITREG. */
	unsigned bit;	  /* Of enum jitreg_output. */

	/* Comes before start(), without the lock: for dlopen. Threads may run it at once. */
	int (*prepare)(struct problem *problem);

	/* Leaves nothing behind if it fails. An add() for all registered code follows. */
	int (*start)(struct problem *problem);

	/* Comes before each change, while the address map is still as it was. */
	int (*begin_change)(struct problem *problem);

	/* The function is borrowed from its image. bytes is where its instructions should be, but
	 * nobody has promised that they are readable. */
	int (*add)(const struct function *function, const void *bytes, struct problem *problem);

	/* One function is gone. If it is replaced, an add() that overlaps it follows in the same
	 * change. A move is a remove() and an add(). */
	int (*remove)(uint64_t start, uint64_t end, bool is_replaced, struct problem *problem);

	/* Ends each replay, and each change. */
	int (*flush)(struct problem *problem);

	/* Outputs with a file have this. In a forked child it lets go of the parent's file, quickly
	 * and with async-signal-safe calls. stop() and start() follow if the child runs on. */
	void (*disown)(void);

	/* Comes before stop() if jitreg_enable() fails after start(). */
	void (*cancel)(void);

	void (*stop)(void);
};

extern const struct output perfmap_output, jitdump_output, unwinder_output, profile_output;

/* These need the lock. Only an output that is off can be started, and one that is on cancelled. */
bool output_is_on(const struct output *output);
int output_start(const struct output *output, struct problem *problem);
void output_cancel(const struct output *output);
void output_stop(const struct output *output);

/* Calls add() for all registered code. Needs the lock. */
int output_replay(const struct output *output, struct problem *problem);

/* Stops an output that has failed outside of its calls, and says why. Needs the lock. */
void output_fail(const struct output *output, const struct problem *problem);

/* A line on stderr, from up to six parts and a NULL. It needs far less stack than printf(). */
void output_say(const char *const *parts);
void output_say_it_is_off(const struct output *output, const struct problem *problem);

/* Outputs collect records in a writer, and write them at a flush() or when they pass this size. */
enum { OUTPUT_BATCH_SIZE = 1 << 16 };

/* Also gives back the memory that one very large function took. */
void output_batch_empty(struct writer *batch);

/* The rest is for the registry. */

extern struct outputs_state {
	unsigned enabled;	    /* Of enum jitreg_output. */
	const struct output *on[4]; /* By bit. */
	unsigned with_files;	    /* Those of the enabled ones that have a file, */
	int pid;		    /* and the process whose files they are, or 0. */
	bool is_restarting;	    /* start() is called for a forked child. */
} outputs __attribute__((visibility("hidden")));

/* These need the lock. */

static inline bool outputs_are_on(void)
{
	return UNLIKELY(outputs.enabled);
}

/* Appends a struct span for each registered function that these, which are in order, overlap. */
void outputs_list_overlaps(struct writer *spans, const struct function *functions, size_t count);

/* The first thing after taking the lock, for whoever changes code or outputs. */
void outputs_begin_change(void);

/* chosen has bits of enum jitreg_output. */
void outputs_add_to(unsigned chosen, const struct function *function, const void *bytes);
void outputs_remove_from(unsigned chosen, uint64_t start, uint64_t end, bool is_replaced);

/* The same for all outputs, and a function in the store. */
void outputs_add(uint64_t start, const void *bytes);

static inline void outputs_remove(uint64_t start, uint64_t end, bool is_replaced)
{
	outputs_remove_from(~0U, start, end, is_replaced);
}

/* Comes before the functions that overlap the range leave the map. */
void outputs_remove_range(uint64_t start, uint64_t end);
void outputs_flush(void);

#endif
