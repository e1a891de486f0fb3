#include "dwarfgen/image/calls.h"

bool calls_next(struct calls *calls, struct jitreg_call *call)
{
	if (!calls->has_next)
		return false;

	const struct function *function = &calls->function;
	const struct function_note *note = function_note(function);
	uint16_t file = note_file(note, calls->position.inlined);
	uint32_t inlined = CALL_OF(calls->position.inlined, inline_notes(note));

	*call = (struct jitreg_call){
		.name = inlined ? function_string(function, inline_notes(note)[inlined - 1].name)
				: function_name(function),
		.file = function_file(function, file),
		.line = calls->position.line,
		.column = calls->position.column,
		.start = (const void *)function->start,
		.size = function->size,
		.kind = note->kind,
		.is_inlined = inlined != 0,
	};
	calls->position.inlined = inlined;
	calls->has_next = STEP_OUT_OF_INLINED(&calls->position, inline_notes(note));
	return true;
}
