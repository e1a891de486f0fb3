/* Does to the copy of a JIT's relocatable object what a debugger does when it loads one. The JIT
 * has given each section its address, and left the rest as the compiler wrote it. */
#ifndef TOOLS_NATIVE_RELOCATE_H
#define TOOLS_NATIVE_RELOCATE_H

#include <stdbool.h>
#include <stddef.h>

/* Makes its symbols absolute, and relocates its DWARF and unwind rules. The bytes may be anything,
 * and are aligned as malloc's are. Other kinds of ELF file stay as they are. */
void relocate_object(void *bytes, size_t size);

/* If the addresses in an .eh_frame count from .text, as LuaJIT's do, marks them as plain numbers
 * and returns true. */
bool drop_text_base(void *frames, size_t size);

#endif
