/* source_lines_find() for DWARF that comes from a target's memory, and so may be anything.
 *
 * libdwarf crashes on some damage: version 20210528 frees twice in a bad .debug_rnglists. So a
 * child process reads it, and a crash or a loop there costs no more than the lines. */
#ifndef TOOLS_NATIVE_UNTRUSTED_LINES_H
#define TOOLS_NATIVE_UNTRUSTED_LINES_H

#include "runtimes/runtime.h"

#include <libelf.h>

/* It takes about a millisecond, so keep the result. False, with nothing added, if there is no
 * DWARF or the child has failed: do not ask about that file again. */
bool untrusted_lines_find(Elf *elf, uint64_t address, struct runtime_calls *calls);

#endif
