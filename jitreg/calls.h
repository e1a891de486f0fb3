/* The calls that are under way at an instruction of registered code, innermost first.
 *
 * Async-signal-safe. Their strings are in the image, so they stay valid until reader_leave(). */
#ifndef JITREG_CALLS_H
#define JITREG_CALLS_H

#include "dwarfgen/notes.h"
#include "jitreg/walk.h"

struct calls {
	struct function function;
	struct jitreg_position position; /* Within the next call. */
	bool has_next;
	struct walk *walk; /* For the name hook, or NULL. */
};

/* Both come after reader_enter(). There are no calls outside of registered code. */
void calls_at(struct calls *calls, uint64_t instruction);
void calls_of_frame(struct calls *calls, struct walk *walk);

bool calls_next(struct calls *calls, struct jitreg_call *call);

#endif
