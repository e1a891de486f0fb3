/* The lines and inlined calls of an ELF file's code, from its DWARF. Only the units that are asked
 * about are read, and each of those once. */
#ifndef TOOLS_NATIVE_SOURCE_LINES_H
#define TOOLS_NATIVE_SOURCE_LINES_H

#include "runtimes/runtime.h"

#include <libelf.h>

/* Borrows the file. NULL if it has no DWARF, which the other calls take too. */
struct source_lines *source_lines_create(Elf *elf);
void source_lines_destroy(struct source_lines *lines);

/* Appends the calls at an address of the file, innermost first. The last is the function's own,
 * and is there even if nothing is known of it. */
void source_lines_find(struct source_lines *lines, uint64_t address, struct runtime_calls *calls);

#endif
