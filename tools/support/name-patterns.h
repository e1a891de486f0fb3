/* The names that pick functions on a command line. Each may have the shell's wildcards. */
#ifndef TOOLS_SUPPORT_NAME_PATTERNS_H
#define TOOLS_SUPPORT_NAME_PATTERNS_H

#include "runtimes/support/allocate.h"

struct name_pattern {
	const char *text;
	bool matched;
};

/* It starts as all zeros. Free list.items. */
struct name_patterns {
	ARRAY(struct name_pattern) list;
};

void name_patterns_add(struct name_patterns *patterns, const char *text);

/* Whether any of them picks the name. */
bool name_patterns_match(struct name_patterns *patterns, const char *name);

/* False, after a message for each, if some have never matched. */
bool name_patterns_all_matched(const struct name_patterns *patterns);

#endif
