/* The input of `jitreg report`: what happened in one process, in the order in which it happened.
 *
 * A reader of a profile format makes these calls. A sample is named at once, by the code that is at
 * its addresses then. Nothing that is passed in has to outlive the call. */
#ifndef TOOLS_CODE_EVENTS_H
#define TOOLS_CODE_EVENTS_H

#include "dwarfgen/base/problem.h"
#include "jitreg/jitreg.h"

#include <stdbool.h>
#include <time.h>

struct report;

/* Readers of the formats. fd is at the file's start, and stays the caller's. Each returns
 * EXIT_SUCCESS, after a warning if the file was cut, or EXIT_FAILURE after a message. */
int report_read_v8_log(struct report *report, int fd, const char *path);
int report_read_profile(struct report *report, int fd, const char *path);

/* The time that one tick stands for. It is a millisecond until this is called. */
void report_set_interval(struct report *report, uint64_t nanoseconds);

/* Older code that it overlaps is removed. Unwind information and variables are not looked at.
 * columns is NULL, or holds for each inlining id the column at which that function is declared.
 * Returns 0, or a negative errno value with a problem if the description breaks a rule. */
int report_add_code(struct report *report, const struct jitreg_code *code, const uint32_t *columns,
		    struct problem *problem);

/* Nothing happens if no code starts at from. */
void report_move_code(struct report *report, uint64_t from, uint64_t to);

/* Removes all code that overlaps the range. */
void report_remove_code(struct report *report, uint64_t start, uint64_t size);

/* Executable memory that comes from a file, or from "[vdso]". It hides older mappings where it
 * overlaps them, and JIT code hides it. */
struct report_mapping {
	uint64_t start, end;
	uint64_t file_offset; /* Of start. */
	const char *path;     /* NULL says that the range has been unmapped. */
	const uint8_t *build_id;
	size_t build_id_size;
	/* With no build id: when it was mapped, or soon after. A file that has changed since is not
	 * used. Zero if unknown. */
	time_t time;
};

void report_add_mapping(struct report *report, const struct report_mapping *mapping);

enum report_callers {
	/* The instruction before each address is the call. */
	REPORT_RETURN_ADDRESSES,
	/* V8's: each lies inside its function. It may be a return address, the entry of a native
	 * function, or the current bytecode. */
	REPORT_INSIDE_ADDRESSES
};

struct report_sample {
	const uint64_t *pcs; /* The interrupted instruction, and then its callers. */
	size_t pc_count;
	enum report_callers callers;
	uint32_t thread;
	uint32_t ticks; /* How many intervals it stands for. 0 means 1. */
	bool in_garbage_collector;
};

void report_add_sample(struct report *report, const struct report_sample *sample);
void report_lose_samples(struct report *report, uint64_t count);

struct report_deopt {
	uint64_t code_start;
	uint32_t id;			  /* Of one of that code's deopt points... */
	const struct jitreg_deopt *point; /* ...unless this gives the reason and the place. */
	/* Return addresses, innermost first. If one of them is in the code itself, the callers are
	 * those behind it: so the whole stack of the thread that reported the deopt will do. */
	const uint64_t *pcs;
	size_t pc_count;
	uint32_t thread;
};

void report_add_deopt(struct report *report, const struct report_deopt *deopt);

#endif
