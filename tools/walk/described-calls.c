#include "tools/walk/described-calls.h"

#include "dwarfgen/image/calls.h"
#include "tools/native/demangle.h"
#include "tools/support/terms.h"

uint32_t add_described_calls(const struct jitreg_code *code, struct jitreg_position at,
			     struct runtime_calls *calls)
{
	struct jitreg_inline own = {code->name, code->file, .line = code->line};
	size_t first = calls->list.count;

	do {
		at.inlined = CALL_OF(at.inlined, code->inlines);

		const struct jitreg_inline *function =
			at.inlined ? &code->inlines[at.inlined - 1] : &own;
		char *demangled = function->name ? demangle(function->name) : NULL;

		ARRAY_PUSH(&calls->list,
			   (struct runtime_call){
				   .name = intern_string(calls->texts, demangled ?: function->name),
				   .file = intern_string(calls->texts, function->file),
				   .line = at.line,
				   .column = at.column,
				   .declared_line = function->line,
				   .tier = code->kind ? kind_term(code->kind) : NULL,
				   .kind = code->kind,
				   .is_inlined = at.inlined,
			   });
		free(demangled);
	} while (STEP_OUT_OF_INLINED(&at, code->inlines));
	return calls->list.count - first;
}
