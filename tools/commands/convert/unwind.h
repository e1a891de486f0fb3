/* Picks the best unwind information for a runtime's code: its own, unless that is rough; else what
 * inference proves of its bytes; else the frame-pointer rule if its runtime keeps one. That rule
 * also fills the gaps that inference leaves. Inference is most of the work of a conversion, so all
 * processors share it. */
#ifndef TOOLS_COMMANDS_CONVERT_UNWIND_H
#define TOOLS_COMMANDS_CONVERT_UNWIND_H

#include "tools/commands/convert/join.h"

/* Leaves each code of a sorted join with unwind information that draft_add() accepts. */
void choose_unwinding(struct code_join *join, const struct architecture *target);

#endif
