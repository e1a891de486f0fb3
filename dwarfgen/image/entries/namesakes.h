/* Variables that share a name within one function, inlined call or block.
 *
 * A debugger takes the first that it finds, live or not. So the scope is cut into stretches, each
 * of which becomes a lexical block with only one variable of each such name. */
#ifndef DWARFGEN_IMAGE_ENTRIES_NAMESAKES_H
#define DWARFGEN_IMAGE_ENTRIES_NAMESAKES_H

#include "dwarfgen/base/writer.h"
#include "jitreg/jitreg.h"

/* It lasts until the next one of its scope. The first of a scope starts at 0. */
struct stretch {
	uint32_t inlined, start;
	uint32_t first_member, member_count;
};

struct namesakes {
	struct writer stretches; /* In order of inlining id, and then of offset. */
	struct writer members;	 /* Indexes of variables, as uint32_t. */
	bool *has_namesake;	 /* By variable. NULL if none has. */
};

/* False if out of memory. Call namesakes_deinit() either way. */
bool namesakes_init(struct namesakes *namesakes, const struct jitreg_code *code);
void namesakes_deinit(struct namesakes *namesakes);

#endif
