/* Picks the best unwind information for a runtime's code: its own, else what inference proves of
 * its bytes, else the frame-pointer rule if its runtime keeps one. That rule also fills the gaps
 * that inference leaves. */
#ifndef TOOLS_CODE_UNWIND_H
#define TOOLS_CODE_UNWIND_H

#include "dwarfgen/writer.h"
#include "tools/intern.h"
#include "tools/runtime-code.h"

struct unwind_chooser {
	const struct architecture *target;
	struct writer frames;
	struct intern_table
		inferred;     /* From code that runtimes copy to a struct inferred_frames. */
	size_t refused_count; /* Of code whose own unwind information was of no use. */
	char *first_refusal;
};

void unwind_chooser_init(struct unwind_chooser *chooser, const struct architecture *target);
void unwind_chooser_deinit(struct unwind_chooser *chooser);

/* The description with unwind information that draft_add() accepts, until the next call. */
struct jitreg_code choose_unwinding(struct unwind_chooser *chooser,
				    const struct runtime_code *code);

#endif
