/* The state of a stack walk, and the step from a frame to its caller. Async-signal-safe.
 *
 * A walk is one step ahead: with a frame it already has the caller, or the reason why there is
 * none. It holds nothing of the address map between steps. */
#ifndef JITREG_WALK_WALK_H
#define JITREG_WALK_WALK_H

#include "dwarfgen/unwind/progress.h"
#include "dwarfgen/unwind/saved-registers.h"
#include "jitreg/base/host.h"
#include "jitreg/base/safe-read.h"
#include "jitreg/walk/loaded-objects.h"

enum caching { CACHING_NOTHING, CACHING_RULES, CACHING_DETAILS };

/* What a struct jitreg_walk holds. */
struct __attribute__((may_alias)) walk {
	struct registers current, caller;
	struct jitreg_frame frame;
	struct readable readable;
	struct walk_progress progress;
	uint8_t end;	      /* enum jitreg_walk_end */
	uint8_t caching;      /* enum caching */
	bool missed_register; /* A rule or a hook has asked for one that is not known. */
	bool has_learned;     /* A full step has met a rule that can be cached. */
};

static inline struct walk *walk_of(struct jitreg_walk *walk)
{
	return (struct walk *)walk;
}

/* The caller's registers are still to be set. */
static inline void walk_init(struct walk *walk)
{
	readable_init(&walk->readable);
	walk->progress = (struct walk_progress){0};
	walk->end = JITREG_WALK_GOING;
	walk->caching = CACHING_NOTHING;
	walk->missed_register = false;
}

/* Makes the context's frame the next one, or without a context that of the calling function. That
 * function must not return, even by a tail call, before the walk has left its frame. */
static ALWAYS_INLINE void walk_begin(struct walk *walk, const ucontext_t *context)
{
	walk_init(walk);
	if (context)
		registers_from_words(&walk->caller, HOST_ARCHITECTURE,
				     &HOST_ARCHITECTURE->context_layout,
				     HOST_CONTEXT_WORDS(context), &walk->readable.memory);
	else
		host_capture(&walk->caller);
}

/* As jitreg_backtrace(), for a stopped frame and a copy of its stack from the stack pointer on. The
 * walk ends where the copy does. */
int walk_copy(void **pcs, int max, const struct registers *registers, const void *bytes,
	      size_t size);

/* Makes the caller the current frame. The walk must be going. */
void walk_step(struct walk *walk);

static inline bool walk_register(struct walk *walk, uint64_t column, uint64_t *value)
{
	if (column >= HOST_COLUMNS || !(walk->current.known & BIT(column))) {
		walk->missed_register = true;
		return false;
	}
	*value = walk->current.values[column];
	return true;
}

/* Fills in a struct of a program that may have been built against another jitreg.h. */
static inline void copy_for_program(void *theirs, size_t their_size, const void *ours,
				    size_t our_size)
{
	memcpy(theirs, ours, min_u64(their_size, our_size));
	if (their_size > our_size)
		memset((char *)theirs + our_size, 0, their_size - our_size);
}

enum { KIND_COUNT = JITREG_KIND_WASM + 1 };

extern struct kind_hooks {
	jitreg_name_hook *name;
	jitreg_step_hook *step;
} kind_hooks[KIND_COUNT] __attribute__((visibility("hidden")));

static inline bool frame_is_registered(const struct jitreg_frame *frame)
{
	return frame->size;
}

static inline void frame_set_code(struct jitreg_frame *frame, uint64_t start, uint32_t size,
				  unsigned kind)
{
	bool is_stub = kind == JITREG_KIND_STUB || kind == JITREG_KIND_BUILTIN;

	frame->type = is_stub ? JITREG_FRAME_STUB : JITREG_FRAME_COMPILED;
	if (kind == JITREG_KIND_INTERPRETER)
		frame->type = JITREG_FRAME_INTERPRETED;
	frame->kind = kind;
	frame->start = (const void *)start;
	frame->size = size;
}

static inline void frame_set_library(struct jitreg_frame *frame, const struct library *library)
{
	frame->type = JITREG_FRAME_NATIVE;
	frame->library = library->path;
	frame->library_offset = (uintptr_t)frame->pc - library->bias;
}

#endif
