/* A function's start and end, and its description: source positions, variables and unwinding. */
#include "compiler.h"

#include <string.h>

enum { CFA_ABOVE_RBP = 16 };

/* It holds from the next instruction on. */
static void describe_step(struct compiler *compiler, enum jitreg_step_op op, uint32_t reg,
			  int32_t value)
{
	APPEND(compiler->steps, (struct jitreg_step){compiler->bytes.count, op, reg, value});
}

void describe_rbp(struct compiler *compiler, uint32_t base)
{
	describe_step(compiler, JITREG_STEP_CFA, JITREG_X64_RBP, (int32_t)(CFA_ABOVE_RBP + base));
}

struct frame begin_function(struct compiler *compiler, struct function *function)
{
	struct frame frame = {.function = function};

	*compiler = (struct compiler){.code = grow(NULL, 0, sizeof(struct code))};
	*compiler->code = (struct code){.function = function};
	APPEND(compiler->code->frames, frame);

	EMIT(compiler, 0x55); /* push rbp */
	describe_step(compiler, JITREG_STEP_CFA, JITREG_X64_RSP, CFA_ABOVE_RBP);
	describe_step(compiler, JITREG_STEP_SAVED, JITREG_X64_RBP, -CFA_ABOVE_RBP);
	EMIT(compiler, 0x48, 0x89, 0xe5); /* mov rbp, rsp */
	describe_rbp(compiler, 0);
	EMIT(compiler, 0x48, 0x81, 0xec); /* sub rsp, frame_size */
	compiler->frame_size_field = compiler->bytes.count;
	emit_u32(compiler, 0);
	for (uint32_t i = 0; i < function->arity; i++) {
		EMIT(compiler, 0x48, 0x8b, 0x87); /* mov rax, [rdi - 8 * i] */
		emit_u32(compiler, -8 * i);
		EMIT_SLOT(compiler, frame, i, 0x48, 0x89); /* mov [slot], rax */
	}
	emit_clear_locals(compiler, frame);
	return frame;
}

void describe_position(struct compiler *compiler, struct frame frame, uint32_t line,
		       uint32_t column)
{
	APPEND(compiler->positions,
	       (struct jitreg_position){compiler->bytes.count, line, column, frame.inlined});
}

void describe_variables(struct compiler *compiler, struct frame frame, enum jitreg_type type,
			uint32_t start)
{
	const struct function *function = frame.function;

	for (uint32_t i = 0; i < function->body.variables.count; i++) {
		struct jitreg_location in_slot = {.start = start,
						  .end = compiler->bytes.count,
						  .place = JITREG_PLACE_FRAME,
						  .value = slot_offset(frame, i) - CFA_ABOVE_RBP};
		/* Until then, an argument is a double that the caller has. */
		struct jitreg_location with_caller = {.end = start,
						      .place = JITREG_PLACE_MEMORY,
						      .reg = JITREG_X64_RDI,
						      .value = -8L * i};
		bool is_argument = i < function->arity;

		APPEND(compiler->places, (struct variable_places){{in_slot, with_caller}});
		APPEND(compiler->variables,
		       (struct jitreg_variable){
			       .name = function->body.variables.items[i],
			       .type = type,
			       .is_argument = is_argument,
			       .inlined = frame.inlined,
			       .location_count = is_argument && type == JITREG_TYPE_DOUBLE ? 2 : 1,
		       });
	}
}

struct code *end_function(struct compiler *compiler, enum jitreg_kind kind)
{
	const struct function *function = compiler->code->function;

	EMIT(compiler, 0xc9); /* leave */
	describe_step(compiler, JITREG_STEP_CFA, JITREG_X64_RSP, 8);
	describe_step(compiler, JITREG_STEP_RESTORED, JITREG_X64_RBP, 0);
	EMIT(compiler, 0xc3); /* ret */
	memcpy(compiler->bytes.items + compiler->frame_size_field, &compiler->frame_size,
	       sizeof compiler->frame_size);
	for (uint32_t i = 0; i < compiler->variables.count; i++)
		compiler->variables.items[i].locations = compiler->places.items[i].locations;

	struct jitreg_code description = {
		.size = compiler->bytes.count,
		.name = function->name,
		.kind = kind,
		.file = function->body.file,
		.line = function->body.line,
		.steps = compiler->steps.items,
		.step_count = compiler->steps.count,
		.positions = compiler->positions.items,
		.position_count = compiler->positions.count,
		.inlines = compiler->inlines.items,
		.inline_count = compiler->inlines.count,
		.deopts = compiler->deopts.items,
		.deopt_count = compiler->deopts.count,
		.variables = compiler->variables.items,
		.variable_count = compiler->variables.count,
	};

	heap_add(compiler->code, compiler->bytes.items, description);
	free(compiler->bytes.items);
	free(compiler->steps.items);
	free(compiler->positions.items);
	free(compiler->inlines.items);
	free(compiler->deopts.items);
	free(compiler->variables.items);
	free(compiler->places.items);
	return compiler->code;
}
