/* Gives the profile the code of other JITs, by keeping a copy of each object in their lists.
 *
 * Nothing tells of their changes, so the profiler's thread looks for them. Needs the lock. */
#ifndef JITREG_OUTPUTS_ADOPTION_H
#define JITREG_OUTPUTS_ADOPTION_H

#include <stdbool.h>

/* Takes on the objects that are new. A thorough look also drops those that have been removed. */
void adopt_foreign_objects(bool is_thorough);

/* Once the profile is off. */
void drop_foreign_objects(void);

#endif
