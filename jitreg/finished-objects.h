/* What the calls for functions have to do about finished objects. */
#ifndef JITREG_FINISHED_OBJECTS_H
#define JITREG_FINISHED_OBJECTS_H

#include "jitreg/objects/map.h"

/* Removes each object that has functions in the range. Call it within a change, if
 * objects_have_code(). */
void remove_objects_in(uint64_t start, uint64_t end);

#endif
