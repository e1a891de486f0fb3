/* A copy of a description that outlives its reader. Its strings are in a table that all share. */
#ifndef TOOLS_CODE_KEPT_CODE_H
#define TOOLS_CODE_KEPT_CODE_H

#include "runtimes/support/intern.h"
#include "tools/code/runtime-code.h"

/* The copy owns its bytes, eh_frame, positions, inlines and deopts. */
struct runtime_code *kept_code_create(const struct runtime_code *code,
				      struct intern_table *strings);
void kept_code_destroy(struct runtime_code *kept);

void kept_code_add_deopt(struct runtime_code *kept, const struct jitreg_deopt *deopt,
			 struct intern_table *strings);

/* Takes what kept lacks from another file's description of the same range, if that is of the same
 * code, and destroys that one. */
void kept_code_absorb(struct runtime_code *kept, struct runtime_code *other);

#endif
