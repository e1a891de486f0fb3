/* Puts rules into the cache for a backtrace, which needs three registers only. It shares what it
 * can between the frames of one walk: a pin, the library, and the CIE. Async-signal-safe. */
#ifndef JITREG_WALK_LEARNER_H
#define JITREG_WALK_LEARNER_H

#include "dwarfgen/cfi/skim.h"
#include "dwarfgen/unwind/frame-index.h"
#include "jitreg/base/pin.h"

/* It must be on the stack. */
struct learner {
	struct pin pin;
	struct {
		uint64_t start, size, identity;
		bool is_permanent;
		struct frame_index index;
		struct cfi_section frames;
	} library;
	struct cfi_skim skim;
	struct unwind_row row;
};

void learner_begin(struct learner *learner);
void learner_end(struct learner *learner);

/* For a frame that is in a call. False if that needs the full step. */
bool learn_rule(struct learner *learner, uint64_t instruction);

#endif
