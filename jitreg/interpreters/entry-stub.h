/* The code behind jitreg_interpret(): a frame that keeps the argument, and calls the loop.
 *
 * Debuggers prefer a library's own unwind rules to ours, so a native interpreter can only get its
 * calls from a frame of generated code. */
#ifndef JITREG_INTERPRETERS_ENTRY_STUB_H
#define JITREG_INTERPRETERS_ENTRY_STUB_H

#include "jitreg/interpreters/interpreter.h"

/* Registers a stub with this name, and makes it the interpreter's entry. */
int entry_stub_create(struct interpreter *interpreter, const char *name, struct problem *problem);

#endif
