/* The native mappings of the profiled process. A file is read when an address first lies in it. */
#ifndef TOOLS_COMMANDS_REPORT_NATIVE_H
#define TOOLS_COMMANDS_REPORT_NATIVE_H

#include "runtimes/events.h"
#include "runtimes/support/intern.h"
#include "tools/support/range-tree.h"

struct native_map {
	const char *debug_folder;
	struct intern_table files; /* By path and build id. */
	struct range_tree ranges;
};

struct native_name {
	const char *path;   /* NULL if nothing is mapped there. */
	const char *symbol; /* NULL for unnamed code. */
};

void native_map_init(struct native_map *map, const char *debug_folder);
void native_map_deinit(struct native_map *map);

void native_map_add(struct native_map *map, const struct mapping_event *mapping);
struct native_name native_map_find(struct native_map *map, uint64_t address);

#endif
