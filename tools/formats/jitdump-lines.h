/* Makes positions of a jitdump's debug record, which has a file and a line for each address.
 *
 * It says nothing of inlining. Lines of a file other than the first can only be those of an inlined
 * call, so each such file becomes a call named "(inlined)". */
#ifndef TOOLS_FORMATS_JITDUMP_LINES_H
#define TOOLS_FORMATS_JITDUMP_LINES_H

#include "dwarfgen/base/reader.h"
#include "jitreg/jitreg.h"
#include "runtimes/support/allocate.h"

struct line_entry {
	uint64_t address;
	uint32_t line, column, number;
	const char *file;
};

/* It starts as all zeros. */
struct jitdump_lines {
	ARRAY(struct line_entry) entries;
	ARRAY(struct jitreg_position) positions;
	ARRAY(struct jitreg_inline) inlines;
};

void jitdump_lines_deinit(struct jitdump_lines *lines);

/* The code then borrows from lines and from the record. False if the record is damaged. */
bool jitdump_lines_add(struct jitdump_lines *lines, struct jitreg_code *code, struct reader record,
		       bool is_from_v8);

#endif
