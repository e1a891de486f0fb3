#include "tools/support/name-patterns.h"

#include "tools/support/command.h"

#include <fnmatch.h>

void name_patterns_add(struct name_patterns *patterns, const char *text)
{
	ARRAY_PUSH(&patterns->list, (struct name_pattern){.text = text});
}

bool name_patterns_match(struct name_patterns *patterns, const char *name)
{
	bool matches = false;

	for (size_t i = 0; i < patterns->list.count; i++) {
		struct name_pattern *pattern = &patterns->list.items[i];

		if (strcmp(pattern->text, name) == 0 || fnmatch(pattern->text, name, 0) == 0)
			matches = pattern->matched = true;
	}
	return matches;
}

bool name_patterns_all_matched(const struct name_patterns *patterns)
{
	bool all_matched = true;

	for (size_t i = 0; i < patterns->list.count; i++) {
		if (!patterns->list.items[i].matched)
			failure("no function matches \"%s\"", patterns->list.items[i].text);
		all_matched &= patterns->list.items[i].matched;
	}
	return all_matched;
}
