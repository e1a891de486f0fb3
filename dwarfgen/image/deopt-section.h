/* The .jitreg.deopt section: what DWARF has no place for. docs/formats.md specifies it.
 *
 * After the header, each symbol has a function note, then its inline notes and its deopt notes.
 * Strings are offsets into .strtab, and files are numbers in the line table. */
#ifndef DWARFGEN_IMAGE_DEOPT_SECTION_H
#define DWARFGEN_IMAGE_DEOPT_SECTION_H

#include "dwarfgen/base/writer.h"
#include "dwarfgen/image/function.h"
#include "jitreg/jitreg.h"

#define NOTES_MAGIC "JRDO"
enum { NOTES_VERSION = 1 };

struct notes_header {
	char magic[4];
	uint16_t version, header_size, function_size, inline_size, deopt_size, reserved;
};

struct function_note {
	uint8_t kind;
	uint8_t unwind : 4;
	uint8_t has_linkage_name : 1; /* The symbol has that, and the string before it is the name.
				       */
	uint8_t dialect : 3;
	uint16_t file;
	uint32_t line, inline_count, deopt_count;
};

struct inline_note {
	uint32_t name; /* 0 for a block. */
	uint16_t file, parent;
	uint32_t line, call_line, call_column;
};

struct deopt_note {
	uint32_t id, offset, reason, line, column; /* reason is 0 if there is none. */
	uint16_t inlined;
	uint8_t kind, reserved;
};

extern const struct notes_header notes_header;

static inline const struct function_note *function_note(const struct function *function)
{
	return (const struct function_note *)function_part(function, PART_NOTES);
}

/* Where its symbol's name is among its strings. */
static inline uint32_t function_symbol_offset(const struct function *function)
{
	return UNLIKELY(function_note(function)->has_linkage_name)
		       ? (uint32_t)strlen(function_name(function)) + 1
		       : 0;
}

static inline const struct inline_note *inline_notes(const struct function_note *note)
{
	return (const struct inline_note *)(note + 1);
}

static inline const struct deopt_note *deopt_notes(const struct function_note *note)
{
	return (const struct deopt_note *)(inline_notes(note) + note->inline_count);
}

/* The file number of an inlining id. */
static inline uint16_t note_file(const struct function_note *note, uint32_t inlined)
{
	return inlined ? inline_notes(note)[inlined - 1].file : note->file;
}

/* Writes the notes, the strings that they refer to, and a struct file_name for each file number.
 * Returns the function note, or NULL if there was no room. */
struct function_note *notes_write(struct writer *out, struct writer *strings, struct writer *files,
				  const struct jitreg_code *code, size_t file_length);

/* Adjusts a copy of the relocated function's notes. */
void notes_relocate(struct function_note *note, struct relocation *relocation);

#endif
