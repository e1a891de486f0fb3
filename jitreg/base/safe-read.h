/* Reads memory that a corrupt stack may point to, without a fault. Async-signal-safe.
 *
 * Only the live frames of the calling thread are taken on trust. The rest of its stack is read once
 * the kernel has found it readable. All else may be unmapped at any moment, so the kernel copies
 * it. Nothing is remembered from one walk to the next. */
#ifndef JITREG_BASE_SAFE_READ_H
#define JITREG_BASE_SAFE_READ_H

#include "dwarfgen/base/memory.h"

static inline uint64_t page_of(uint64_t address)
{
	return address & -(uint64_t)SMALLEST_PAGE;
}

/* What was last copied from another stack, such as a fiber's. Its room follows it in memory. */
struct window {
	uint64_t start;
	uint32_t size, room;
};

/* One walk's view of this process. It may be copied. */
struct readable {
	struct memory memory;  /* All of it. */
	struct memory stack;   /* The same, unless the stack is a copy: then nothing but that. */
	uint64_t start, count; /* The addresses at which it knows that a word can be read, */
	uint64_t shift;	       /* and how far from those a copy lies, or 0. */
	struct window window;
	uint8_t window_room[192];
};

void readable_init(struct readable *readable);

/* The stack from address on is in the copy. */
void readable_use_copy(struct readable *readable, uint64_t address, const void *copy, size_t size);

static inline bool readable_has(const struct readable *readable, uint64_t address)
{
	return address - readable->start < readable->count;
}

__attribute__((no_sanitize("address", "thread"))) static inline uint64_t
load_proved(uint64_t address)
{
	typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));

	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the kernel has read it. */
	return *(const unaligned_u64 *)address;
}

/* readable_load_through() for an address that it does not have. */
bool readable_fetch(struct readable *readable, struct window *window, uint64_t address,
		    uint64_t *value);

/* A word of the stack. A caller with room to spare brings a wider window, for fewer copies. */
static inline bool readable_load_through(struct readable *readable, struct window *window,
					 uint64_t address, uint64_t *value)
{
	if (UNLIKELY(!readable_has(readable, address))) {
		uint64_t fetched; /* So that the caller's may stay in a register. */

		if (!readable_fetch(readable, window, address, &fetched))
			return false;
		*value = fetched;
		return true;
	}
	*value = load_proved(address + readable->shift);
	return true;
}

static inline bool readable_load(struct readable *readable, uint64_t address, uint64_t *value)
{
	return readable_load_through(readable, &readable->window, address, value);
}

/* size is a page at most. */
bool memory_is_readable(uint64_t address, size_t size);

enum copied { COPIED, COPY_UNREADABLE, COPY_REFUSED };

/* Emulators lack the call behind this, and containers may refuse it. */
enum copied copy_by_kernel(uint64_t address, void *to, size_t size);

/* The same for a page at most. Where the kernel does not copy, it is asked before the read. */
bool memory_copy(uint64_t address, void *to, size_t size);

#endif
