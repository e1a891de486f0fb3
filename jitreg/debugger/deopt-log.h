/* The log of deoptimizations, which jitreg_deoptimized() fills with no lock or allocation.
 *
 * A point that is taken again is counted in the record that it has, so a loop cannot push the
 * others out. A new one takes the place of the record that has gone unused for longest. */
#ifndef JITREG_DEBUGGER_DEOPT_LOG_H
#define JITREG_DEBUGGER_DEOPT_LOG_H

#include "jitreg/debugger/debug-block.h"

#include <stdbool.h>

/* Where a point's record was, and what tells that it is still there. */
struct deopt_place {
	uint32_t tag;
	uint32_t index;
};

struct deopt_entry {
	const struct deopt_event *event; /* NULL if every record is being written. */
	struct deopt_place place;
	uint32_t code_size;
};

/* False if there is no such point. */
bool deopt_log_add(uint64_t start, uint32_t id, struct deopt_entry *entry);

/* The quick way, for a point that is known to be unchanged. NULL, with nothing counted, if the
 * record has gone to another point. */
const struct deopt_event *deopt_log_repeat(struct deopt_place place);

/* Counts an event in the total alone. */
void deopt_log_skip(void);

#endif
