#include "tools/formats/v8-builtins.h"

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/basics.h"

#include <elf.h>

enum { CODE_RANGE_SIZE = 512 << 20, CODE_RANGE_PAGE = 256 << 10 };

static const char first_builtin[] = "DeoptimizationEntry_Eager";
static const char last_builtin[] = "BytecodeHandler: Abort.ExtraWide";

void v8_builtins_read_version(struct v8_builtins *builtins, struct v8_record *record)
{
	uint64_t major = v8_number_column(record), minor = v8_number_column(record);

	builtins->has_copy =
		major == 11 && minor == 3 && HOST_ARCHITECTURE->elf_machine == EM_X86_64;
}

void v8_builtins_read_allocation(struct v8_builtins *builtins, struct v8_record *record)
{
	if (v8_text_is(v8_column(record), "CodeRange"))
		builtins->code_range = v8_number_column(record);
}

static void hand_over_copies(const struct v8_builtins *builtins, const struct v8_code *last,
			     const struct v8_log_handler *handler)
{
	uint64_t start = (uintptr_t)builtins->originals.items[0].start;
	uint64_t size = (uintptr_t)last->code.start + last->code.size - start;

	if (size > CODE_RANGE_SIZE || builtins->code_range > UINT64_MAX - CODE_RANGE_SIZE)
		return;

	uint64_t copy_start =
		builtins->code_range + CODE_RANGE_SIZE - align_up(size, CODE_RANGE_PAGE);

	for (size_t i = 0; i < builtins->originals.count; i++) {
		struct v8_code copy = *last;

		copy.code = builtins->originals.items[i];
		copy.copy_distance = copy_start - start;

		uint64_t offset = (uintptr_t)copy.code.start - start;

		copy.code.start = (const void *)(uintptr_t)(copy_start + offset);
		if (offset < size && copy.code.size <= size - offset)
			handler->code(handler->context, &copy);
	}
}

void v8_builtins_add(struct v8_builtins *builtins, const struct v8_code *code,
		     const struct v8_log_handler *handler)
{
	const struct jitreg_code *added = &code->code;

	if (!builtins->has_copy || !builtins->code_range || !v8_is_builtin(added) ||
	    added->position_count || added->inline_count ||
	    (!builtins->originals.count && strcmp(added->name, first_builtin) != 0))
		return;
	ARRAY_PUSH(&builtins->originals, *added);
	if (strcmp(added->name, last_builtin) == 0) {
		hand_over_copies(builtins, code, handler);
		builtins->originals.count = 0;
	}
}
