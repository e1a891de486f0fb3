/* Adds the code that a runtime runs but leaves out of its files, from the map's process. */
#ifndef TOOLS_CODE_UNLISTED_H
#define TOOLS_CODE_UNLISTED_H

#include "tools/code/map.h"
#include "tools/target/address-space.h"

/* From the symbols of the runtime's own file, if it has them. */
void add_embedded_code(struct code_map *map, const struct unlisted_code *unlisted);

/* All else. It has no true name, but it needs a rule: where a debugger has none, it makes up
 * callers from the words on the stack. */
void add_unlisted_code(struct code_map *map, const struct unlisted_code *unlisted);

bool have_same_file(const struct mapping *a, const struct mapping *b);

/* A program or a library is a run of mappings that opens with the start of its file. */
bool is_in_module(const struct address_space *space, const struct mapping *mapping);

#endif
