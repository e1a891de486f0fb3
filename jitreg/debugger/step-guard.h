/* Keeps the steps of a debugger with no plugin from crashing it or running away.
 *
 * Replacing the image of a function that is being stepped breaks the step: gdb crashes at the end
 * of a `finish`, and lldb drops the breakpoints that would end a `next`. So a function that is in
 * use gets an image of its own, which later changes leave alone. If a step is under way at that
 * one replacement, the program stops in jitreg_step_interrupted(), and the same step then works.
 *
 * All of this is for while such a debugger listens, and needs the registry's lock. */
#ifndef JITREG_DEBUGGER_STEP_GUARD_H
#define JITREG_DEBUGGER_STEP_GUARD_H

#include "jitreg/store/group.h"

/* gdb keeps a breakpoint on each function of this name while it steps, and only then. The library
 * shows debuggers one that never runs, to see whether gdb does. */
#define STEP_PROBE_NAME "_Unwind_DebugHook"
void step_guard_set_probe(uint8_t *code);

/* Whether it has a frame on a stack, or a breakpoint on a line. */
bool function_is_in_use(const struct function *function);
bool group_is_in_use(const struct group *group);

/* Parks the functions in the range that have frames. A step's breakpoints then stand out from the
 * user's, which follow the function to its stand-in. */
void step_guard_will_drop(uint64_t start, uint64_t end);

/* Call around the withdrawal of an image. */
void step_guard_will_withdraw(const struct group *group);
void step_guard_withdrew(const struct group *group);

/* Call after functions are parked, before they go. */
void step_guard_look_for_lost_steps(void);

/* Call after the last announcement of a change. */
void step_guard_end_change(void);

#endif
