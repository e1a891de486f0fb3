/* Makes one code map of the jitdumps, perf maps and logs that a process has written. */
#ifndef TOOLS_FORMATS_PROCESS_LOAD_H
#define TOOLS_FORMATS_PROCESS_LOAD_H

#include "tools/code/map.h"
#include "tools/formats/process/find.h"

/* Finds the files of a process or a core, and reads them into an empty map, which may stay so. It
 * says which files it refuses or cannot read, but not which it takes. space must outlast the map.
 */
void process_code_load(struct code_map *map, const struct address_space *space);

struct load_options {
	const struct address_space *space; /* NULL if there are only files. */
	bool finds_files;		   /* Adds them to the list. */
	bool tells_of_files;		   /* Says which of those it takes. */
};

/* The same in full, in place of what the map had. Returns how many files it has taken, or -1 after
 * a message. */
int runtime_files_load(struct code_map *map, struct runtime_files *files,
		       const struct load_options *options);

#endif
