/* Protects code that a program has written over a registered function before it told the library.
 *
 * A plain gdb still believes that its breakpoints are there, and would put the old bytes back at
 * the next stop. This makes it do so now, and then undoes the damage. */
#ifndef JITREG_DEBUGGER_OVERWRITTEN_CODE_H
#define JITREG_DEBUGGER_OVERWRITTEN_CODE_H

#include "dwarfgen/base/basics.h"

/* Parks the functions that overlap the range. It needs the registry's lock. */
void protect_overwritten_code(uint64_t start, uint64_t end);

#endif
