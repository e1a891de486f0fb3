/* Reads an image through libelf and libdwarf alone, as the check of what dwarfgen writes.
 * Whatever those libraries reject fails the test. */
#ifndef TESTS_READBACK_H
#define TESTS_READBACK_H

#include "runtimes/support/allocate.h"
#include "tools/native/libdwarf-versions.h"

#include <stdint.h>

enum { ANSWER_SIZE = 4096 };

struct named_range {
	uint64_t start, end;
	const char *name;
	Dwarf_Off entry;
	size_t symbol; /* Its index in .symtab. */
};

struct line_row {
	uint64_t start, end;
	uint64_t file, line, column;
};

struct readback {
	void *copy;
	Elf *elf;
	struct dwarf_session dwarf;
	struct named_range text;
	ARRAY(struct named_range) symbols, subprograms, fde_ranges;
	ARRAY(struct line_row) rows;
	char **files;
	Dwarf_Cie *cies;
	Dwarf_Fde *fdes;
	Dwarf_Signed file_count, cie_count, fde_count;
};

void readback_open(struct readback *image, const void *bytes, size_t size);
void readback_close(struct readback *image);

/* The only one of the ranges that holds the address, or NULL. */
const struct named_range *range_holding(const struct named_range *ranges, size_t count,
					uint64_t address);

/* The calls at an address, outermost first, each as "name file:line:column{variables};". A "|"
 * comes before the variables of a block. */
void readback_stack(struct readback *image, uint64_t address, char answer[ANSWER_SIZE]);

/* "register+offset" for the CFA, then " register@offset" for each that is saved. */
void readback_rules(struct readback *image, uint64_t address, char answer[ANSWER_SIZE]);

/* "kind;" and then "id offset kind reason" and a stack, innermost first, for each deopt point. */
void readback_notes(struct readback *image, size_t symbol, char answer[ANSWER_SIZE]);

__attribute__((format(printf, 2, 3))) void append(char answer[ANSWER_SIZE], const char *format,
						  ...);

#endif
