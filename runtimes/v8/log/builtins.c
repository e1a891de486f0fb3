#include "runtimes/v8/log/builtins.h"

#include "dwarfgen/arch/architecture.h"
#include "runtimes/v8/log/habits.h"

#include <elf.h>

enum { CODE_RANGE_SIZE = 512 << 20, CODE_RANGE_PAGE = 256 << 10 };

static const char first_builtin[] = "DeoptimizationEntry_Eager";
static const char last_builtin[] = "BytecodeHandler: Abort.ExtraWide";

void v8_builtins_set_version(struct v8_builtins *builtins, uint64_t major, uint64_t minor)
{
	builtins->has_copy =
		major == 11 && minor == 3 && HOST_ARCHITECTURE->elf_machine == EM_X86_64;
}

static void hand_over_copies(const struct v8_builtins *builtins, const struct runtime_code *last,
			     const struct event_sink *sink)
{
	uint64_t start = code_start(&builtins->originals.items[0]);
	uint64_t size = code_end(last) - start;

	if (size > CODE_RANGE_SIZE || builtins->code_range > UINT64_MAX - CODE_RANGE_SIZE)
		return;

	uint64_t copy_start =
		builtins->code_range + CODE_RANGE_SIZE - align_up(size, CODE_RANGE_PAGE);

	for (size_t i = 0; i < builtins->originals.count; i++) {
		struct runtime_code copy = builtins->originals.items[i];

		copy.columns = NULL;
		copy.is_embedded = false;
		copy.copy_distance = copy_start - start;

		uint64_t offset = (uintptr_t)copy.code.start - start;

		copy.code.start = (const void *)(uintptr_t)(copy_start + offset);
		if (offset < size && copy.code.size <= size - offset)
			EMIT(sink, EVENT_CODE, .code = &copy);
	}
}

void v8_builtins_add(struct v8_builtins *builtins, const struct runtime_code *code,
		     const struct event_sink *sink)
{
	const struct jitreg_code *added = &code->code;

	if (!builtins->has_copy || !builtins->code_range || !v8_is_builtin(added) ||
	    added->position_count || added->inline_count ||
	    (!builtins->originals.count && strcmp(added->name, first_builtin) != 0))
		return;
	ARRAY_PUSH(&builtins->originals, *code);
	if (strcmp(added->name, last_builtin) == 0) {
		hand_over_copies(builtins, code, sink);
		builtins->originals.count = 0;
	}
}
