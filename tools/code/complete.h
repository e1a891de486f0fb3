/* What files leave out or have too much of, without which a debugger cannot get through a stack. */
#ifndef TOOLS_CODE_COMPLETE_H
#define TOOLS_CODE_COMPLETE_H

#include "tools/code/map.h"

/* Drops what is no code in map->space, if there is one, and adds the runtime's unlisted code. */
void code_map_complete(struct code_map *map);

/* False if the map has generated code, but the process has no place for any of it. */
bool process_has_code_of(const struct address_space *space, const struct code_map *map);

#endif
