#include "tools/commands/convert/builtin-code.h"

#include "runtimes/support/parse.h"
#include "tools/commands/convert/process-code.h"

/* So it is with the --perf-basic-prof-only-functions of node 18 and 20. */
static bool lacks_builtins(const struct code_join *join)
{
	bool has_javascript = false;

	for (size_t i = 0; i < join->codes.count; i++) {
		const struct runtime_code *code = join->codes.items[i].code;

		if (code->is_embedded)
			return false;
		has_javascript |= code->keeps_frame_pointer && code->code.line;
	}
	return has_javascript;
}

static void add_copies(struct code_join *join)
{
	for (size_t i = 0, count = join->codes.count; i < count; i++) {
		const struct runtime_code *builtin = join->codes.items[i].code;

		for (size_t k = 0; builtin->is_embedded && k < join->builtins_distances.count;
		     k++) {
			uint64_t distance = join->builtins_distances.items[k];
			struct runtime_code copy = *builtin;

			copy.code.start = (const void *)(uintptr_t)(code_start(builtin) + distance);
			copy.code.eh_frame_address += distance;
			copy.is_embedded = false;
			code_join_add_derived(join, &copy);
		}
	}
}

/* For each frame that it builds, the deoptimizer pushes the start of one of these. */
static bool is_returned_to(const struct jitreg_code *code)
{
	return code->kind == JITREG_KIND_BUILTIN &&
	       (strstr(code->name, "InterpreterEnterAt") || after_prefix(code->name, "ContinueTo"));
}

/* Debuggers look up the byte before a return address, which for these builtins is padding. */
static void describe_return_points(struct code_join *join)
{
	static const struct jitreg_step x86_64_frame[] = {
		{0, JITREG_STEP_CFA, JITREG_X64_RBP, 16},
		{0, JITREG_STEP_SAVED, JITREG_X64_RBP, -16},
	};
	static const struct jitreg_step aarch64_frame[] = {
		{0, JITREG_STEP_CFA, JITREG_A64_FP, 16},
		{0, JITREG_STEP_SAVED, JITREG_A64_FP, -16},
		{0, JITREG_STEP_SAVED, JITREG_A64_LR, -8},
	};
	bool is_x86_64 = code_join_target(join) == &architecture_x86_64;

	for (size_t i = 0, count = join->codes.count; i < count; i++) {
		const struct runtime_code *builtin = join->codes.items[i].code;

		if (!is_returned_to(&builtin->code))
			continue;
		code_join_add_derived(
			join,
			&(struct runtime_code){
				.code =
					{
						.start =
							(const void *)(uintptr_t)(code_start(
											  builtin) -
										  1),
						.size = 1,
						.name = builtin->code.name,
						.kind = JITREG_KIND_BUILTIN,
						.unwind = JITREG_UNWIND_STEPS,
						.steps = is_x86_64 ? x86_64_frame : aarch64_frame,
						.step_count = is_x86_64 ? COUNT_OF(x86_64_frame)
									: COUNT_OF(aarch64_frame),
					},
				.is_embedded = builtin->is_embedded,
			});
	}
}

void complete_builtins(struct code_join *join, const struct address_space *space)
{
	if (space && lacks_builtins(join))
		process_read_builtins(space, join);
	if (space)
		process_find_builtins(space, join);
	add_copies(join);
	describe_return_points(join);
}
