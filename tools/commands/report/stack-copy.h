/* Finds a sample's callers in a copy of its stack, with the rules of the code that was there at its
 * time. */
#ifndef TOOLS_COMMANDS_REPORT_STACK_COPY_H
#define TOOLS_COMMANDS_REPORT_STACK_COPY_H

#include "tools/commands/report/data.h"

/* Gives the sample all of its addresses. They last until the next call. */
void unwind_stack_copy(struct report *report, struct sample_event *sample);

#endif
