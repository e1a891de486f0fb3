/* .debug_line: one DWARF 5 unit for the image, with sequences of its own for each function.
 *
 * The isa register, which no reader uses on our targets, carries each row's inlining id. That
 * makes the table a whole record of a description's positions. */
#ifndef DWARFGEN_IMAGE_LINES_H
#define DWARFGEN_IMAGE_LINES_H

#include "dwarfgen/base/reader.h"
#include "dwarfgen/image/deopt-section.h"

size_t lines_head_size(uint32_t file_count);

/* Writes a unit with no function. Returns the file entries, which all name NO_FILE. */
uint8_t *lines_init_unit(uint8_t *unit, uint32_t file_count);

/* Whether the bytes start with what lines_init_unit() writes. */
bool lines_head_is_whole(struct reader in);

/* Readers reach the unit by its offset, so they do not mind a section that has grown first.
 * A symbol file's later units are unaligned, which does no harm here, as in publish_u64(). */
__attribute__((no_sanitize("alignment"))) static inline void lines_set_unit_size(uint8_t *unit,
										 uint32_t size)
{
	*(volatile uint32_t *)unit = size - sizeof(uint32_t);
}

/* Writes nothing for code that has neither lines nor inlined calls. */
void lines_write(struct writer *out, const struct jitreg_code *code,
		 const struct function_note *note);

/* Adjusts a copy of the relocated function's lines. */
void lines_relocate(uint8_t *at, uint32_t size, struct relocation *relocation);
void lines_erase(uint8_t *at, uint32_t size);

/* Reads a function's positions back. Async-signal-safe. What it gives for a function that another
 * thread erases meanwhile is in bounds but meaningless. */
struct line_cursor {
	struct reader in;
	uint32_t code_size;
	bool is_past_prologue; /* As of the last position. */
	struct jitreg_position state;
};

struct line_cursor lines_of(const struct function *function);
bool lines_next(struct line_cursor *cursor, struct jitreg_position *position);

/* Line 0 if the instruction has none. */
struct jitreg_position lines_position_at(const struct function *function, uint32_t offset);

#endif
