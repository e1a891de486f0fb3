/* The machine code that both tiers use. */
#include "compiler.h"

#include <string.h>

void emit(struct compiler *compiler, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		APPEND(compiler->bytes, ((const uint8_t *)bytes)[i]);
}

void emit_u32(struct compiler *compiler, uint32_t value)
{
	emit(compiler, &value, sizeof value);
}

void emit_pointer(struct compiler *compiler, const void *pointer)
{
	emit(compiler, &pointer, sizeof pointer);
}

void emit_slot(struct compiler *compiler, struct frame frame, uint32_t slot, const uint8_t *opcode,
	       size_t size)
{
	emit(compiler, opcode, size);
	EMIT(compiler, 0x85); /* [rbp + disp32] */
	emit_u32(compiler, slot_offset(frame, slot));
}

void emit_copy(struct compiler *compiler, struct frame to, uint32_t to_slot, struct frame from,
	       uint32_t from_slot)
{
	EMIT_SLOT(compiler, from, from_slot, 0x48, 0x8b); /* mov rax, [from] */
	EMIT_SLOT(compiler, to, to_slot, 0x48, 0x89);	  /* mov [to], rax */
}

void emit_clear_locals(struct compiler *compiler, struct frame frame)
{
	for (uint32_t i = frame.function->arity; i < frame.function->body.variables.count; i++) {
		EMIT_SLOT(compiler, frame, i, 0x48, 0xc7); /* mov qword [slot], 0 */
		emit_u32(compiler, 0);
	}
}

void emit_runtime_call(struct compiler *compiler, const void *c_function)
{
	EMIT(compiler, 0x48, 0xb8); /* mov rax, c_function */
	emit_pointer(compiler, c_function);
	EMIT(compiler, 0xff, 0xd0); /* call rax */
}

void emit_call(struct compiler *compiler, struct frame frame, const struct instruction *call,
	       uint32_t slot)
{
	if (call->operation == PRINT) {
		EMIT_SLOT(compiler, frame, slot, 0xf2, 0x0f, 0x10); /* movsd xmm0, [slot] */
		emit_runtime_call(compiler, print_number);
		return;
	}
	EMIT(compiler, 0x48, 0x8d, 0xbd); /* lea rdi, [slot] */
	emit_u32(compiler, slot_offset(frame, slot));
	EMIT(compiler, 0x48, 0xbe); /* mov rsi, callee */
	emit_pointer(compiler, call->callee);
	EMIT(compiler, 0xff, 0x16); /* call [rsi], its entry */
}

uint32_t begin_skip(struct compiler *compiler, enum condition condition)
{
	if (condition == NEVER)
		return 0;
	EMIT(compiler, condition, 0);
	return compiler->bytes.count;
}

void end_skip(struct compiler *compiler, uint32_t skip)
{
	if (skip)
		compiler->bytes.items[skip - 1] = (uint8_t)(compiler->bytes.count - skip);
}

void emit_division_check(struct compiler *compiler)
{
	uint32_t skip = begin_skip(compiler, IF_NOT_ZERO);

	emit_runtime_call(compiler, division_by_zero);
	end_skip(compiler, skip);
}

static void link_jumps(struct compiler *compiler, const struct body *body, const uint32_t *offsets)
{
	for (uint32_t i = 0; i < body->instructions.count; i++) {
		const struct instruction *jump = &body->instructions.items[i];

		if (jump->operation != JUMP && jump->operation != JUMP_IF_ZERO)
			continue;

		uint32_t target =
			jump->operand == THE_END ? body->instructions.count : jump->operand;
		uint32_t distance = offsets[target] - offsets[i + 1];

		memcpy(compiler->bytes.items + offsets[i + 1] - sizeof distance, &distance,
		       sizeof distance);
	}
}

void emit_body(struct compiler *compiler, struct frame frame, instruction_emitter *emit_instruction)
{
	const struct body *body = &frame.function->body;
	LIST(uint32_t) offsets = {0};

	if (frame.base + frame_size(body) > compiler->frame_size)
		compiler->frame_size = frame.base + frame_size(body);
	APPEND(offsets, compiler->bytes.count);
	for (uint32_t i = 0; i < body->instructions.count; i++) {
		struct instruction *instruction = &body->instructions.items[i];
		uint32_t top = body->variables.count + instruction->depth;

		if (!compiler->code->function->baseline)
			instruction->resume_offset = compiler->bytes.count;
		describe_position(compiler, frame, instruction->line, instruction->column);
		if (instruction->operation == LOAD)
			emit_copy(compiler, frame, top, frame, instruction->operand);
		else if (instruction->operation == STORE)
			emit_copy(compiler, frame, instruction->operand, frame, top - 1);
		else if (instruction->operation == JUMP)
			EMIT(compiler, 0xe9, 0, 0, 0, 0); /* jmp */
		else
			emit_instruction(compiler, frame, i, top);
		APPEND(offsets, compiler->bytes.count);
	}
	link_jumps(compiler, body, offsets.items);
	free(offsets.items);
}
