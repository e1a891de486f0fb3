#include "dwarfgen/image/calls.h"

bool calls_next(struct calls *calls, struct jitreg_call *call)
{
	if (!calls->has_next)
		return false;

	const struct function *function = &calls->function;
	const struct function_note *note = function_note(function);
	uint32_t inlined = calls->position.inlined;

	*call = (struct jitreg_call){
		.name = inlined ? function_string(function, inline_notes(note)[inlined - 1].name)
				: function_name(function),
		.file = function_file(function, note_file(note, inlined)),
		.line = calls->position.line,
		.column = calls->position.column,
		.start = (const void *)function->start,
		.size = function->size,
		.kind = note->kind,
		.is_inlined = inlined != 0,
	};
	calls->has_next = STEP_OUT_OF_INLINED(&calls->position, inline_notes(note));
	return true;
}
