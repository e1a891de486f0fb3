/* Tells which rows of a DWARF 5 line table are in the file that each sequence starts with.
 *
 * That is file 1. libdwarf 20210528 gives 0 for them, as it does where the table says 0, and with
 * link-time optimization or code from a header the two are different files. */
#ifndef TOOLS_NATIVE_LINE_FILES_H
#define TOOLS_NATIVE_LINE_FILES_H

#include "dwarfgen/base/reader.h"

struct line_files {
	struct reader program;
	struct reader operand_counts; /* Of each standard opcode. */
	bool is_set;		      /* The sequence has named a file. */
};

/* table runs from the table's header to the end of .debug_line. */
struct line_files line_files_of(struct reader table);

/* Moves on to the next row. False for any row of a table of another version. */
bool next_row_has_first_file(struct line_files *files);

#endif
