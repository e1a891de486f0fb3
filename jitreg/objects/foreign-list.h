/* The entries that other JITs have put in the debuggers' lists.
 *
 * Their locks are out of reach, so an entry or its object may be freed at any moment. The kernel
 * therefore copies all that is read, and a result only counts if its entry is still listed after.
 * Async-signal-safe, but for errno. */
#ifndef JITREG_OBJECTS_FOREIGN_LIST_H
#define JITREG_OBJECTS_FOREIGN_LIST_H

#include "jitreg/objects/descriptors.h"
#include "jitreg/objects/object.h"

bool foreign_read(uint64_t address, void *to, size_t size);

struct foreign_cursor {
	uint64_t next, landmark, count;
};

static inline struct foreign_cursor foreign_cursor_of(unsigned descriptor)
{
	return (struct foreign_cursor){.next = descriptor_first_entry(descriptor)};
}

/* The newest come first. */
bool foreign_cursor_next(struct foreign_cursor *cursor, struct foreign_entry *entry);

/* False unless an entry at that address is in a list. */
bool foreign_entry_at(uint64_t address, struct foreign_entry *entry);

static inline bool foreign_entries_are_equal(const struct foreign_entry *a,
					     const struct foreign_entry *b)
{
	return memcmp(a, b, sizeof *a) == 0;
}

/* Leaves errno alone. */
bool foreign_entry_is_listed(const struct foreign_entry *entry);

#endif
