/* The code-source-info record: the positions and inlined calls of the newest code. */
#include "runtimes/v8/log/code.h"

#include "dwarfgen/image/description.h"

#define NO_POSITION UINT32_MAX

static const struct v8_function unknown_function = {.name = "(unknown)"};

/* Zeros if there is no source. */
static struct v8_place place_in(const struct v8_function *function, uint32_t position)
{
	if (!function->script || !function->file || position == NO_POSITION)
		return (struct v8_place){0};

	struct v8_place place = v8_script_place(function->script, position);

	if (place.line == 1)
		place.column += function->first_line_column_shift;
	place.line += function->line_shift;
	return place;
}

/* Only the label has the embedder's offsets in it. */
static void find_shift(struct v8_function *function, uint32_t start_position)
{
	if (!function->script || !function->declared.line || start_position == NO_POSITION)
		return;

	struct v8_place place = v8_script_place(function->script, start_position);

	function->line_shift = function->declared.line - place.line;
	if (place.line == 1)
		function->first_line_column_shift = function->declared.column - place.column;
}

/* Takes a letter and its number, or returns absent. */
static uint64_t take_item(struct v8_text *text, char letter, uint64_t absent)
{
	uint64_t value;

	return v8_take(text, letter) && v8_take_number(text, &value) ? value : absent;
}

/* V8 numbers inlined calls from 0, and leaves the number out for the function itself. */
static uint32_t take_inlining_id(struct v8_text *text)
{
	return take_item(text, 'I', UINT32_MAX) + 1;
}

/* Reads "S<address>"... */
static bool read_callees(struct v8_describer *describer, struct v8_text text)
{
	describer->callees.count = 0;
	for (uint64_t address; (address = take_item(&text, 'S', 0));) {
		const struct v8_function *callee = v8_function_at(describer, address);

		ARRAY_PUSH(&describer->callees, callee->name ? *callee : unknown_function);
	}
	return text.at == text.end;
}

/* Reads "F<callee>O<position of the call>I<caller>"..., with no callee for the function itself. */
static bool read_inlines(struct v8_describer *describer, struct v8_text text)
{
	describer->inlines.count = describer->inlined.count = 0;
	describer->columns.count = describer->call_positions.count = 0;
	ARRAY_PUSH(&describer->inlined, describer->function);
	ARRAY_PUSH(&describer->columns, describer->function.declared.column);
	while (v8_take(&text, 'F')) {
		struct v8_function callee = describer->function;
		uint64_t index;

		if (v8_take_number(&text, &index)) {
			if (index >= describer->callees.count)
				return false;
			callee = describer->callees.items[index];
		}
		ARRAY_PUSH(&describer->inlined, callee);
		ARRAY_PUSH(&describer->columns, callee.declared.column);
		ARRAY_PUSH(&describer->call_positions, take_item(&text, 'O', NO_POSITION));
		ARRAY_PUSH(&describer->inlines,
			   (struct jitreg_inline){.name = callee.name,
						  .file = callee.file,
						  .line = callee.declared.line,
						  .parent = take_inlining_id(&text)});
	}
	for (size_t i = 0; i < describer->inlines.count; i++) {
		struct jitreg_inline *call = &describer->inlines.items[i];

		if (call->parent > describer->inlines.count)
			return false;

		struct v8_place place = place_in(&describer->inlined.items[call->parent],
						 describer->call_positions.items[i]);

		call->call_line = place.line;
		call->call_column = place.column;
	}
	return text.at == text.end;
}

/* Reads "C<offset in the code>O<position>I<inlined call>"... */
static bool read_positions(struct v8_describer *describer, struct v8_text text)
{
	uint64_t offset;

	describer->positions.count = 0;
	while (v8_take(&text, 'C') && v8_take_number(&text, &offset)) {
		/* The check of the stack at a bytecode function's entry is at offset -1. */
		offset = offset == UINT64_MAX ? 0 : min_u64(offset, UINT32_MAX);

		uint32_t position = take_item(&text, 'O', NO_POSITION);
		uint32_t inlined = take_inlining_id(&text);
		size_t count = describer->positions.count;

		if (inlined > describer->inlines.count)
			return false;
		/* Of several positions at one offset, the last is that of the instruction. */
		if (count && describer->positions.items[count - 1].offset == offset)
			describer->positions.count--;

		struct v8_place place = place_in(&describer->inlined.items[inlined], position);

		ARRAY_PUSH(&describer->positions,
			   (struct jitreg_position){offset, place.line, place.column, inlined});
	}
	return text.at == text.end;
}

bool v8_describe_source(struct v8_describer *describer, struct v8_record *record)
{
	uint64_t start = v8_number_column(record), script = v8_number_column(record);
	uint32_t start_position = v8_number_column(record);

	v8_column(record); /* The position of the function's end. */

	struct v8_text positions = v8_column(record), inlines = v8_column(record);
	struct v8_text callees = v8_column(record);
	struct jitreg_code *code = &describer->result.code;
	struct problem problem;

	if (record->is_damaged || !describer->function_address || start != (uintptr_t)code->start)
		return false;
	v8_name_function(describer, v8_scripts_find(&describer->scripts, script));
	find_shift(&describer->function, start_position);
	v8_describe_function(describer);
	code->inline_count = code->position_count = 0;
	/* The positions of an interpreted function count bytecodes, not its trampoline's bytes. */
	if (code->kind == JITREG_KIND_INTERPRETER && !describer->result.is_only_sampled)
		return true;
	if (read_callees(describer, callees) && read_inlines(describer, inlines) &&
	    read_positions(describer, positions)) {
		code->inlines = describer->inlines.items;
		code->inline_count = describer->inlines.count;
		code->positions = describer->positions.items;
		code->position_count = describer->positions.count;
		describer->result.columns = describer->columns.items;
		if (description_check(HOST_ARCHITECTURE, code, &problem) == 0)
			return true;
	}
	code->inline_count = code->position_count = 0;
	record->is_damaged = true;
	return true;
}
