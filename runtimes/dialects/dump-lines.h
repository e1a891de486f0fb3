/* Makes positions of a jitdump's debug record, which has a file and a line for each address.
 *
 * It says nothing of inlining. Lines of a file other than the first can only be those of an inlined
 * call, so each such file becomes a call named "(inlined)". */
#ifndef RUNTIMES_DIALECTS_DUMP_LINES_H
#define RUNTIMES_DIALECTS_DUMP_LINES_H

#include "dwarfgen/base/reader.h"
#include "runtimes/code.h"
#include "runtimes/support/intern.h"

/* Old versions of perf put an ELF header before the code, so V8 and LLVM add its size. */
enum { LINE_ADDRESS_EXCESS = 0x40 };

enum line_writer { LINES_UNDECIDED, LINES_EXACT, LINES_OF_LLVM, LINES_OF_V8 };

struct line_entry {
	int64_t offset; /* From the code's start. */
	uint32_t line, column, number;
	const char *file; /* NULL where there is no line. */
};

/* Reads an entry up to its file. V8 has the column where others have a discriminator. */
static inline struct line_entry take_line_entry(struct reader *in, const struct jitreg_code *code,
						uint32_t number, bool has_column)
{
	struct line_entry entry = {.number = number};

	entry.offset = (int64_t)(reader_u64(in) - (uintptr_t)code->start);
	entry.line = reader_u32(in);
	entry.column = reader_u32(in) * has_column;
	return entry;
}

/* One serves a whole file. It starts as all zeros, but for the writer if the header tells it. */
struct dump_lines {
	enum line_writer writer;
	ARRAY(struct line_entry) entries;
	ARRAY(struct jitreg_position) positions;
	ARRAY(struct jitreg_inline) inlines;
	struct intern_table functions, own_places, places; /* See v8-lines.c. */
};

void dump_lines_deinit(struct dump_lines *lines);

/* record starts at its count of entries. The code then borrows from lines and from the record.
 * False if the record is damaged. */
bool dump_lines_add(struct dump_lines *lines, struct runtime_code *code, struct reader record);

/* Fills in the entries, in V8's case. */
bool v8_lines_read(struct dump_lines *lines, const struct jitreg_code *code, struct reader record);

#endif
