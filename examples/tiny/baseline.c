/* The first tier: each instruction on its own, with a double in every slot. */
#include "compiler.h"

static void emit_arithmetic(struct compiler *compiler, struct frame frame, enum operation operation,
			    uint32_t left)
{
	static const uint8_t opcodes[] = {[ADD] = 0x58,	   [SUBTRACT] = 0x5c, [MULTIPLY] = 0x59,
					  [DIVIDE] = 0x5e, [LESS] = 0xc2,     [EQUAL] = 0xc2};

	EMIT_SLOT(compiler, frame, left, 0xf2, 0x0f, 0x10); /* movsd xmm0, [left] */
	EMIT_SLOT(compiler, frame, left + 1, 0xf2, 0x0f, opcodes[operation]); /* addsd... */
	if (operation == LESS || operation == EQUAL) {
		EMIT(compiler, operation == LESS);	/* cmpltsd or cmpeqsd */
		EMIT(compiler, 0x66, 0x0f, 0x7e, 0xc0); /* movd eax, xmm0 */
		EMIT(compiler, 0x83, 0xe0, 0x01);	/* and eax, 1 */
		EMIT(compiler, 0xf2, 0x0f, 0x2a, 0xc0); /* cvtsi2sd xmm0, eax */
	}
	EMIT_SLOT(compiler, frame, left, 0xf2, 0x0f, 0x11); /* movsd [left], xmm0 */
}

static void emit_zero_test(struct compiler *compiler, struct frame frame, uint32_t slot)
{
	EMIT_SLOT(compiler, frame, slot, 0x48, 0x8b); /* mov rax, [slot] */
	EMIT(compiler, 0x48, 0x01, 0xc0);	      /* add rax, rax: drops the sign */
}

static void emit_instruction(struct compiler *compiler, struct frame frame, uint32_t index,
			     uint32_t top)
{
	struct instruction *instruction = &frame.function->body.instructions.items[index];

	switch (instruction->operation) {
	case CONSTANT:
		EMIT(compiler, 0x48, 0xb8); /* mov rax, number */
		emit(compiler, &instruction->number, sizeof instruction->number);
		EMIT_SLOT(compiler, frame, top, 0x48, 0x89); /* mov [top], rax */
		break;
	case JUMP_IF_ZERO:
		emit_zero_test(compiler, frame, top - 1);
		EMIT(compiler, 0x0f, 0x84, 0, 0, 0, 0); /* jz */
		break;
	case CALL:
	case PRINT:
		top -= argument_count(instruction);
		emit_call(compiler, frame, instruction, top);
		instruction->return_offset = compiler->bytes.count;
		EMIT_SLOT(compiler, frame, top, 0xf2, 0x0f, 0x11); /* movsd [top], xmm0 */
		break;
	case DIVIDE:
		emit_zero_test(compiler, frame, top - 1);
		emit_division_check(compiler);
		emit_arithmetic(compiler, frame, DIVIDE, top - 2);
		break;
	default:
		emit_arithmetic(compiler, frame, instruction->operation, top - 2);
	}
}

/* The count passes zero only once, so a function that was deoptimized stays in this tier. */
static void emit_call_count(struct compiler *compiler, struct function *function)
{
	function->calls_until_hot = HOT_AFTER_CALLS;
	EMIT(compiler, 0x48, 0xbf); /* mov rdi, function */
	emit_pointer(compiler, function);
	EMIT(compiler, 0x48, 0xff, 0x8f); /* dec qword [rdi + calls_until_hot] */
	emit_u32(compiler, offsetof(struct function, calls_until_hot));

	uint32_t skip = begin_skip(compiler, IF_NOT_ZERO);

	emit_runtime_call(compiler, optimize);
	end_skip(compiler, skip);
}

void compile_baseline(struct function *function)
{
	struct compiler compiler;
	struct frame frame = begin_function(&compiler, function);
	uint32_t in_slots = compiler.bytes.count;

	function->baseline = function->optimized = NULL;
	emit_call_count(&compiler, function);
	emit_body(&compiler, frame, emit_instruction);
	/* movsd xmm0, [result] */
	EMIT_SLOT(&compiler, frame, function->body.variables.count, 0xf2, 0x0f, 0x10);
	describe_variables(&compiler, frame, JITREG_TYPE_DOUBLE, in_slots);
	function->baseline = end_function(&compiler, JITREG_KIND_BASELINE);
	update_entry(function);
}
