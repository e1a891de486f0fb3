/* Physical frames: whose code one runs, how far it has built its frame, and where its caller is. */
#ifndef RUNTIMES_V8_HEAP_FRAMES_H
#define RUNTIMES_V8_HEAP_FRAMES_H

#include "runtimes/v8/heap/builtins.h"
#include "runtimes/v8/heap/code.h"
#include "runtimes/v8/heap/functions.h"
#include "runtimes/v8/heap/wasm.h"
#include "runtimes/v8/heap/x86-64.h"

/* What is at an address. */
struct place {
	enum place_kind {
		PLACE_FOREIGN,
		PLACE_BUILTIN,
		PLACE_HEAP,
		PLACE_WASM,
		PLACE_UNNAMED,
		PLACE_STACK_SCANNER,
	} kind;
	struct code_range range;
	union {
		const struct builtin *builtin;
		struct heap_code code;
		struct wasm_code wasm;
	};
};

/* A step leaves these in its caller's notes. */
enum {
	NOTE_CALLEE, /* The flags below, and above them the number of a handler plus one. */
	NOTE_PC,     /* With FRAME_IS_GONE, these three are the frame's caller. */
	NOTE_STACK,
	NOTE_FRAME,
};
enum {
	CALLED_DEOPTIMIZER = 1,
	FRAME_IS_GONE = 2, /* The deoptimizer has taken it off the stack. */
	CALLEE_HAS_FRAME = 4,
	CALLED_JUMP_TABLE = 8, /* The call has not yet reached its target. */
	HANDLER_SHIFT = 8,
};

struct frame {
	struct runtime_frame seen;
	uint64_t stack, pointer; /* The stack pointer and the frame pointer. */
	struct place place;
	enum verdict verdict;
	struct way_back way;
};

struct v8 {
	struct runtime runtime;
	struct runtime_target *target;
	char *path;	  /* Of the file that holds V8, or NULL. */
	bool is_starting; /* V8 has yet to say where its builtins are. */
	struct heap heap;
	struct builtins builtins;
	struct bytecode_sizes bytecode_sizes;
	struct functions functions;
	struct wasm wasm;
	struct intern_table framed_returns; /* Return addresses in builtins that have a frame. */
	struct intern_table sites;	    /* The calls at places in compiled code. */
	struct intern_table native_names;   /* For those. */
	struct frame last;		    /* Each frame is asked about three times in a row. */
	struct code_hints hints;
	struct frame_judge judge;
};

void frames_init(struct v8 *v8);

/* It lasts until the next call. */
const struct frame *frame_examine(struct v8 *v8, const struct runtime_frame *seen);

/* As struct runtime_reader's step(). */
const char *frame_step(struct v8 *v8, const struct frame *frame, struct runtime_frame *caller);

/* A word of the frame pointer's frame, or 0 if that has not been pushed yet. */
static inline uint64_t frame_slot(const struct v8 *v8, const struct frame *frame, int64_t offset)
{
	uint64_t address = frame->pointer + (uint64_t)offset;

	return address >= frame->stack && !(frame->seen.notes[NOTE_CALLEE] & FRAME_IS_GONE)
		       ? heap_word(&v8->heap, address)
		       : 0;
}

static inline bool has_frame_type(uint64_t marker, int32_t type)
{
	return type > 0 && marker == 2 * (uint64_t)type;
}

static inline bool is_optimized(const struct place *place)
{
	return place->kind == PLACE_HEAP &&
	       (place->code.kind == CODE_MAGLEV || place->code.kind == CODE_TURBOFAN);
}

static inline bool is_interpreter(const struct place *place)
{
	return (place->kind == PLACE_BUILTIN && place->builtin->role == BUILTIN_INTERPRETER) ||
	       (place->kind == PLACE_HEAP && place->code.kind == CODE_INTERPRETER);
}

#endif
