/* A copy of each function's unwind rules that never moves or changes, in order of address.
 *
 * Unwinders search the copies with no lock, and go on reading one after the search. When running
 * code is added again, a search finds the old rules or the new ones at every moment. */
#ifndef JITREG_OUTPUTS_EXCEPTIONS_SECTIONS_H
#define JITREG_OUTPUTS_EXCEPTIONS_SECTIONS_H

#include "dwarfgen/image/function.h"
#include "jitreg/base/range-list.h"
#include "jitreg/base/retire.h"

struct section {
	struct range_node range;
	union {
		struct retired retired;
		struct section *next_kept;
	};
	uint8_t *frames; /* An .eh_frame, with its terminator. */
	uint32_t size;
	uint8_t height;
	bool is_replaced;
	bool was_handed_out; /* To an unwinder. */
	bool is_registered;  /* With an unwinder that cannot ask us. */
	struct range_node *links[];
};

/* An .eh_frame_hdr with no table lies just before the frames. */
enum { SECTION_HEADER_SIZE = 12 };

/* The rules for an instruction, or NULL. They last while it can be on a stack. Async-signal-safe.
 */
const struct section *sections_hand_out(uint64_t address);

/* The rest needs the registry's lock. */

/* It has `extra` bytes for the caller, at section_extra(). NULL if out of memory. */
struct section *section_create(const struct function *function, size_t extra);
void *section_extra(struct section *section);

/* The first that ends after the address, and the one after another. Both may give NULL. */
struct section *sections_after(uint64_t address);

static inline struct section *section_next(const struct section *section)
{
	return (struct section *)section->links[0];
}

/* It may overlap others, which the caller then removes. */
void sections_insert(struct section *section);

/* The code of one that is replaced may still be running. */
void sections_remove(struct section *section, bool is_replaced);

#endif
