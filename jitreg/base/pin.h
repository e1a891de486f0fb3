/* Lets a reader keep one retired object alive, without a lock. Async-signal-safe.
 *
 * A signal handler may leave a reader with siglongjmp(), as a script's timeout does. If that reader
 * had called reader_enter(), nothing would ever be freed again. A pin holds back one object only,
 * and is taken away once the frame that it lived in has been overwritten.
 *
 * A search reads pin_generation(), follows links, and calls pin_hold() before it looks inside an
 * object. If anything was let go in between, it starts again. */
#ifndef JITREG_BASE_PIN_H
#define JITREG_BASE_PIN_H

#include "dwarfgen/base/basics.h"

/* It must be on the reader's stack. */
struct pin {
	uint32_t cookie;       /* Shows that the frame is still there. */
	unsigned ticket;       /* From reader_enter(), if there was no slot. */
	struct pin_slot *slot; /* Or NULL. */
	uint64_t claim;
};

struct pin_slot {
	_Alignas(64) uint64_t claim; /* The address of a pin, if any, and a count of the claims. */
	const void *object;
	uint64_t last_seen; /* These two are the writer's. */
	uint32_t times_seen;
};

extern uint64_t pins_generation __attribute__((visibility("hidden")));

void pin_begin(struct pin *pin);
void pin_end(struct pin *pin);

static inline uint64_t pin_generation(void)
{
	return __atomic_load_n(&pins_generation, __ATOMIC_SEQ_CST);
}

/* Lets go of the last object. pin is NULL for one who has the lock, or has called reader_enter().
 */
static inline bool pin_hold(struct pin *pin, const void *object, uint64_t generation)
{
	if (pin && pin->slot)
		__atomic_store_n(&pin->slot->object, object, __ATOMIC_SEQ_CST);
	return pin_generation() == generation;
}

/* The rest needs the registry's lock. This comes between unlinking something and asking about it.
 */
void pins_restart_searches(void);
bool pins_hold(const void *object);
bool pins_are_idle(void);

/* Takes away the pins of readers that are gone. Cheap, unless one has been there for long. */
void pins_drop_abandoned(void);

/* In a forked child, the other threads' readers are gone. */
void pins_forget(void);

#endif
