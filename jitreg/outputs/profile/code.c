#include "jitreg/outputs/profile/code.h"

#include "dwarfgen/formats/profile.h"
#include "dwarfgen/image/lines.h"

static void write_name_and_file(struct writer *out, const struct function *function,
				const char *name, uint16_t file)
{
	writer_string(out, name);
	writer_string(out, function_file(function, file) ?: "");
}

static void write_inline(struct writer *out, const struct function *function,
			 const struct inline_note *call)
{
	struct profile_inline head = {call->line, call->parent, call->call_line, call->call_column};

	writer_bytes(out, &head, sizeof head);
	write_name_and_file(out, function, function_string(function, call->name), call->file);
}

static void write_point(struct writer *out, const struct function *function,
			const struct deopt_note *point)
{
	struct profile_point head = {point->id,	  point->offset, point->kind,
				     point->line, point->column, point->inlined};

	writer_bytes(out, &head, sizeof head);
	writer_string(out, point->reason ? function_string(function, point->reason) : "");
}

void profile_write_code(struct writer *out, const struct function *function)
{
	const struct function_note *note = function_note(function);
	struct line_cursor lines = lines_of(function);
	size_t offset = out->size;
	struct profile_code head = {
		.start = function->start,
		.size = function->size,
		.kind = note->kind,
		.line = note->line,
		.inline_count = note->inline_count,
		.deopt_count = note->deopt_count,
	};

	writer_extend(out, sizeof head);
	write_name_and_file(out, function, function_name(function), note->file);
	for (uint32_t i = 0; i < note->inline_count; i++)
		write_inline(out, function, &inline_notes(note)[i]);
	for (uint32_t i = 0; i < note->deopt_count; i++)
		write_point(out, function, &deopt_notes(note)[i]);
	for (struct jitreg_position at; lines_next(&lines, &at); head.position_count++)
		writer_bytes(out,
			     &(struct profile_position){at.offset, at.line, at.column, at.inlined},
			     sizeof(struct profile_position));
	head.record = (struct profile_record){PROFILE_CODE, (uint32_t)(out->size - offset)};
	if (!out->error)
		memcpy(out->bytes + offset, &head, sizeof head);
}
