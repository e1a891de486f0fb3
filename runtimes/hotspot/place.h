/* What code a physical frame runs, and how its frame is laid out at that instruction. */
#ifndef RUNTIMES_HOTSPOT_PLACE_H
#define RUNTIMES_HOTSPOT_PLACE_H

#include "runtimes/hotspot/frames/frames.h"
#include "runtimes/hotspot/methods.h"

struct jvm;

/* A frame's notes. */
enum {
	NOTE_HAS_CALLED_JAVA, /* So it is fully built, and keeps nothing in other registers. */
	NOTE_UNFILLED, /* How many frames, from this one on, deoptimization has yet to fill. */
};

/* One pc of one compilation. */
struct site {
	uint32_t scope;
	uint32_t first_call, call_count; /* In jvm->site_calls, once it is described. */
	bool is_described;
};

enum place_kind {
	PLACE_NOWHERE, /* Outside the code cache, or in no blob of it. */
	PLACE_COMPILED,
	PLACE_TRAMPOLINE, /* After a compiled method, on the way from it to an interpreted one. */
	PLACE_INTERPRETER,
	PLACE_STUB,
};

struct place {
	uint64_t pc, stack_pointer; /* Of the frame that this was found for. */
	bool is_stopped, has_called_java;

	enum place_kind kind;
	struct blob blob;
	struct frame frame; /* For a stub it is not known. */
	char name[96];	    /* A stub's blob. */
	struct site *site;  /* In compiled code. */

	/* In the interpreter. */
	const struct codelet *codelet;
	uint64_t method; /* 0 while the frame does not hold one. */
	uint32_t index;	 /* Of the bytecode. */
	bool is_damaged; /* It should hold one, and does not. */
};

/* The answer lasts until the next call. */
const struct place *jvm_find_place(struct jvm *jvm, const struct runtime_frame *frame);

/* The code of a frame that has just been stepped to: whether a call of Java can return there. */
bool place_follows_java_call(const struct jvm *jvm, const struct place *place);

#endif
