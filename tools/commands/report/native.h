/* The native mappings of the profiled processes. A file is read when an address first lies in it.
 */
#ifndef TOOLS_COMMANDS_REPORT_NATIVE_H
#define TOOLS_COMMANDS_REPORT_NATIVE_H

#include "dwarfgen/cfi/read.h"
#include "runtimes/events.h"
#include "runtimes/support/intern.h"
#include "tools/support/range-tree.h"

/* What all processes share. */
struct native_files {
	const char *debug_folder;
	struct intern_table table; /* By path and build id. */
};

/* Of one process. It starts as zeros. */
struct native_map {
	struct range_tree ranges;
};

struct native_name {
	const char *path;   /* NULL if nothing is mapped there. */
	const char *symbol; /* NULL for unnamed code. */
};

void native_files_init(struct native_files *files, const char *debug_folder);
void native_files_deinit(struct native_files *files);
void native_map_deinit(struct native_map *map);

void native_map_add(struct native_map *map, struct native_files *files,
		    const struct mapping_event *mapping);
struct native_name native_map_find(const struct native_map *map, uint64_t address);

/* False if the address has no rules. */
bool native_map_fde(const struct native_map *map, uint64_t address, struct cfi_fde *fde);

/* The file's bytes from the address on, which may be none. */
struct reader native_map_bytes(const struct native_map *map, uint64_t address);

#endif
