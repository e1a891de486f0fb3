/* Turns the positions in a stack that has its names from those of generated scripts into those of
 * their sources. */
#ifndef TOOLS_WALK_SOURCE_POSITIONS_H
#define TOOLS_WALK_SOURCE_POSITIONS_H

#include "tools/formats/source-maps/finder.h"
#include "tools/walk/walker.h"

/* Before the next pause. */
void map_stack_to_sources(struct source_maps *maps, const struct stack *stack);

#endif
