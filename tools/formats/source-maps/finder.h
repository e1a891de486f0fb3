/* Finds the source map of each generated script, by the comment at the script's end.
 *
 * A map of another build would give wrong lines, so the script on the disk must be the one that
 * ran. A map that is named but cannot be used gets one warning. */
#ifndef TOOLS_FORMATS_SOURCE_MAPS_FINDER_H
#define TOOLS_FORMATS_SOURCE_MAPS_FINDER_H

#include "tools/formats/source-maps/map.h"

#include <time.h>

/* All zeros will do. */
struct source_maps {
	const char *root; /* The folder that the paths are under, or NULL. */
	time_t time; /* When the scripts had been loaded, or 0. It is for those whose text is not
			known. */
	struct intern_table scripts;
};

void source_maps_deinit(struct source_maps *maps);

bool source_maps_have_seen(const struct source_maps *maps, const char *script);

/* The map of a script, which is a path or a file: URL, or NULL. text is the script as it ran, or
 * NULL, and counts the first time only. */
const struct source_map *source_maps_find(struct source_maps *maps, const char *script,
					  const char *text, size_t size);

#endif
