#include "dwarfgen/image/deopt-section.h"

#include "dwarfgen/image/description.h"

const struct notes_header notes_header = {
	.magic = NOTES_MAGIC,
	.version = NOTES_VERSION,
	.header_size = sizeof(struct notes_header),
	.function_size = sizeof(struct function_note),
	.inline_size = sizeof(struct inline_note),
	.deopt_size = sizeof(struct deopt_note),
};

/* Runtimes pass the same pointer for the same text, which makes most repeats cheap to find. */
struct recent_strings {
	const char *text[16];
	uint32_t value[16];
};

/* Where the value for text is kept. It is 0 unless text was the last to come to that place. */
static uint32_t *recent_value(struct recent_strings *recent, const char *text)
{
	size_t slot = (uintptr_t)text * HASH_MULTIPLIER >> 60;

	if (recent->text[slot] != text) {
		recent->text[slot] = text;
		recent->value[slot] = 0;
	}
	return &recent->value[slot];
}

static uint32_t write_string(struct writer *strings, struct recent_strings *recent,
			     const char *text)
{
	uint32_t *offset = recent_value(recent, text);

	if (!*offset && text)
		*offset = writer_string(strings, text);
	return *offset;
}

static inline uint16_t write_file(struct writer *files, size_t first, const char *text,
				  size_t length)
{
	size_t number = (files->size - first) / sizeof(struct file_name);
	struct file_name *name = length ? writer_extend(files, sizeof *name) : NULL;

	if (!name)
		return NO_FILE;
	name->text = text;
	name->size = length + 1;
	return (uint16_t)number;
}

FLATTEN OUT_OF_LINE static void write_inlines(struct function_note *note, struct writer *strings,
					      struct writer *files, size_t first_file,
					      const struct jitreg_code *code)
{
	struct inline_note *notes = (struct inline_note *)(note + 1);
	struct recent_strings names = {0};
	struct recent_strings numbers = {0};

	*recent_value(&numbers, code->file) = note->file;
	for (size_t i = 0; i < code->inline_count; i++) {
		const struct jitreg_inline *call = &code->inlines[i];
		const char *text =
			call->name ? call->file : description_file(code, (uint32_t)i + 1);
		uint32_t *file = recent_value(&numbers, text);

		if (*file == NO_FILE)
			*file = write_file(files, first_file, text, text ? strlen(text) : 0);
		notes[i] = (struct inline_note){
			.name = write_string(strings, &names, call->name),
			.file = (uint16_t)*file,
			.parent = (uint16_t)call->parent,
			.line = call->line,
			.call_line = call->call_line,
			.call_column = call->call_column,
		};
	}
}

FLATTEN OUT_OF_LINE static void write_deopts(struct deopt_note *notes, struct writer *strings,
					     const struct jitreg_code *code)
{
	struct recent_strings reasons = {0};

	for (size_t i = 0; i < code->deopt_count; i++) {
		const struct jitreg_deopt *deopt = &code->deopts[i];

		notes[i] = (struct deopt_note){
			.id = deopt->id,
			.offset = deopt->offset,
			.reason = write_string(strings, &reasons, deopt->reason),
			.line = deopt->line,
			.column = deopt->column,
			.inlined = (uint16_t)deopt->inlined,
			.kind = (uint8_t)deopt->kind,
		};
	}
}

struct function_note *notes_write(struct writer *out, struct writer *strings, struct writer *files,
				  const struct jitreg_code *code, size_t file_length)
{
	size_t first_file = files->size;
	struct function_note *note =
		writer_extend(out, sizeof *note + code->inline_count * sizeof(struct inline_note) +
					   code->deopt_count * sizeof(struct deopt_note));

	if (!note)
		return NULL;
	writer_extend(files, sizeof(struct file_name)); /* NO_FILE */
	*note = (struct function_note){
		.kind = (uint8_t)code->kind,
		.unwind = (uint8_t)code->unwind,
		.has_linkage_name = code->linkage_name != NULL,
		.file = write_file(files, first_file, code->file, file_length),
		.line = code->line,
		.inline_count = (uint32_t)code->inline_count,
		.deopt_count = (uint32_t)code->deopt_count,
	};
	if (code->inline_count)
		write_inlines(note, strings, files, first_file, code);
	if (code->deopt_count)
		write_deopts((struct deopt_note *)deopt_notes(note), strings, code);
	return note;
}

void notes_relocate(struct function_note *note, struct relocation *relocation)
{
	struct inline_note *inlines = (struct inline_note *)inline_notes(note);
	struct deopt_note *deopts = (struct deopt_note *)deopt_notes(note);
	uint32_t string_shift = relocation->shift[PART_STRINGS];

	note->file = file_map_number(&relocation->files, note->file);
	for (uint32_t i = 0; i < note->inline_count; i++) {
		inlines[i].name += inlines[i].name ? string_shift : 0;
		inlines[i].file = file_map_number(&relocation->files, inlines[i].file);
	}
	for (uint32_t i = 0; i < note->deopt_count; i++)
		deopts[i].reason += deopts[i].reason ? string_shift : 0;
}
