/* What each change of the registered code begins and ends with. */
#ifndef JITREG_CHANGE_H
#define JITREG_CHANGE_H

#include "jitreg/base/lock.h"
#include "jitreg/debugger/announce.h"
#include "jitreg/outputs/outputs.h"

static inline void begin_change(void)
{
	registry_lock();
	if (outputs_are_on())
		outputs_begin_change();
	debugger_begin_change();
}

static inline void end_change(void)
{
	debugger_end_change();
	if (outputs_are_on())
		outputs_flush();
	registry_unlock();
}

#endif
