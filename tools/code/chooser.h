/* Chooses the rules of one piece of code, in the order that rules.h gives. */
#ifndef TOOLS_CODE_CHOOSER_H
#define TOOLS_CODE_CHOOSER_H

#include "tools/code/map.h"

/* Each thread has its own. It starts as all zeros, but for the target. */
struct rule_chooser {
	const struct architecture *target;
	struct writer frames;
	struct intern_table inferred; /* From code that runtimes copy to one that has its rules. */
	size_t gap_count;	      /* Of code that got nothing else. */
	size_t refused_count;	      /* Of code whose own unwind information was of no use. */
	const char *refused_name;
	struct problem refusal;
};

void rule_chooser_deinit(struct rule_chooser *chooser);

/* Puts them into the description. The code must outlast the chooser. */
void rule_chooser_choose(struct rule_chooser *chooser, struct runtime_code *code);

#endif
