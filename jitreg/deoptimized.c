/* jitreg_deoptimized(), which tells the log, the profiler and any debugger. */
#include "jitreg/debugger/deopt-log.h"
#include "jitreg/jitreg.h"
#include "jitreg/outputs/profile/profile.h"

#include <errno.h>

int jitreg_deoptimized(const void *start, uint32_t id, const void *ucontext)
{
	const struct deopt_event *event;

	if (!deopt_log_add((uintptr_t)start, id, &event))
		return -ENOENT;
	profile_note_deopt((uintptr_t)start, id, ucontext, __builtin_return_address(0));
	if (event)
		debug_block.deopt_hook(event);
	return 0;
}
