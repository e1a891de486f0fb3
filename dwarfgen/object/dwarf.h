/* What walks and profiles need of an object's DWARF: lines, inlined calls, and functions' names.
 *
 * It reads versions 2 to 5 in their 32-bit form, from an object that is relocated. What it cannot
 * read is left out, since a debugger may well know better. Its work is linear in the object's size.
 */
#ifndef DWARFGEN_OBJECT_DWARF_H
#define DWARFGEN_OBJECT_DWARF_H

#include "dwarfgen/base/writer.h"
#include "dwarfgen/object/sections.h"

/* Files are offsets into `paths`, where 0 is none. */
struct source_row {
	uint64_t start, end;
	uint32_t file, line, column;
	bool ends_prologue;
};

/* A function, or a call that is inlined into one. */
struct source_scope {
	const char *name; /* Or NULL. */
	uint32_t file, line;
	uint32_t parent; /* Its index. A function is its own parent. */
	uint32_t call_file, call_line, call_column;
};

struct scope_range {
	uint64_t start, end;
	uint32_t scope;
};

enum { SCOPE_DEPTH_LIMIT = 200 };

struct object_dwarf {
	struct writer paths;
	struct writer rows;   /* struct source_row, in order of start. */
	struct writer scopes; /* struct source_scope. Parents come first. */
	struct writer ranges; /* struct scope_range, in order of start, and then of scope. */
};

/* Borrows the object. False if out of memory. Call deinit either way. */
bool object_dwarf_init(struct object_dwarf *dwarf, const struct elf_object *object);
void object_dwarf_deinit(struct object_dwarf *dwarf);

#endif
