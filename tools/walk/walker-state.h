/* What the parts of the walker share. */
#ifndef TOOLS_WALK_WALKER_STATE_H
#define TOOLS_WALK_WALKER_STATE_H

#include "tools/native/loaded-modules.h"
#include "tools/target/page-cache.h"
#include "tools/walk/walker.h"

struct walker {
	struct runtime_target target; /* First, so that its methods find the rest. */
	struct address_space *space;
	struct walker_options options;
	struct loaded_modules modules;
	struct page_cache pages;
	ARRAY(struct runtime *) runtimes;
	struct intern_table refusals; /* For each reader: why it cannot read its runtime, if so. */
	struct jit_objects *objects;
	bool has_refreshed; /* The mappings were read again in this pause. */

	struct intern_table texts;
	struct intern_table named; /* The calls at each instruction that has had its name. */
	struct runtime_calls named_calls;
	struct intern_table messages;
	uint32_t messages_given;
};

__attribute__((format(printf, 2, 3))) void walker_add_message(struct walker *walker,
							      const char *format, ...);

/* Sets up walker->target, and adds each runtime that it has not found before. */
void walker_detect_runtimes(struct walker *walker);

void walker_report_refusals(struct walker *walker);

#endif
