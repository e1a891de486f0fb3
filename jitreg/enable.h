/* Turns outputs on, for jitreg_enable() and for $JITREG. */
#ifndef JITREG_ENABLE_H
#define JITREG_ENABLE_H

#include "dwarfgen/base/basics.h"

extern bool has_read_environment __attribute__((visibility("hidden")));

void read_environment(void);

/* Before code is added, without the lock. */
static inline void obey_environment(void)
{
	if (UNLIKELY(!__atomic_load_n(&has_read_environment, __ATOMIC_ACQUIRE)))
		read_environment();
}

#endif
