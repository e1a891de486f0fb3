/* What `jitreg inspect` has found, and the two forms in which it prints that. */
#ifndef TOOLS_COMMANDS_INSPECT_INSPECT_H
#define TOOLS_COMMANDS_INSPECT_INSPECT_H

#include "dwarfgen/cfi/rows.h"
#include "tools/formats/image/reader.h"

struct unwind_rows {
	const struct image_reader *image;
	const struct image_function *function;
	struct cfi_rows *cursor; /* Lent, as it is large. */
	struct cfi_fde fde;
	size_t fde_count; /* Of those that have been started. */
	const char *error;
};

/* The function's rows in order, without its gaps, and with offsets that count from its start. */
bool next_unwind_row(struct unwind_rows *rows, struct unwind_row *row);

struct shown_function {
	struct jitreg_code code;
	const struct architecture *target;
	struct unwind_rows rows;
};

/* One level of an inlined stack. */
struct source_frame {
	const char *name, *file;
	uint32_t line, column, inlined;
};

struct source_frame innermost_frame(const struct jitreg_code *code, uint32_t inlined, uint32_t line,
				    uint32_t column);
/* Moves to the caller. False at the code's own function. */
bool next_outer_frame(const struct jitreg_code *code, struct source_frame *frame);

/* The functions come first, then the addresses. index counts from 0 for each of the two. */
struct inspect_form {
	void (*begin)(void);
	void (*function)(struct shown_function *shown, size_t index);
	void (*begin_addresses)(size_t function_count);
	/* code is NULL if there is none at the address. */
	void (*address)(uint64_t address, const struct jitreg_code *code, struct source_frame frame,
			size_t index);
	void (*end)(void);
};

extern const struct inspect_form text_form, json_form;

/* The short form of a function, as a row of a table. */
void print_table_head(size_t name_width);
void print_table_row(const struct jitreg_code *code, size_t name_width);

#endif
