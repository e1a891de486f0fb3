/* Makes a gdb with no plugin drop a watchpoint on a local before it can crash on it.
 *
 * gdb goes on using the variable after its image has been freed, unless it fails to find the frame.
 * So the function has no image at all until gdb has looked. It looks whenever the frame's thread
 * resumes: this one does after each call of the hook, and another only after a stop of the program.
 *
 * The sign of such a watchpoint is a breakpoint where the frame returns to. For the step guard. */
#ifndef JITREG_DEBUGGER_WATCH_GUARD_H
#define JITREG_DEBUGGER_WATCH_GUARD_H

#include "jitreg/debugger/live-frames.h"
#include "jitreg/store/group.h"

/* Call around the withdrawal of an image. Both may find the live functions anew. The second returns
 * whether gdb has given up a watchpoint or a step. */
void watch_guard_will_withdraw(const struct group *group, struct live_functions *live);
bool watch_guard_withdrew(const struct group *group, struct live_functions *live);

#endif
