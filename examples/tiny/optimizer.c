/* The second tier: a 32-bit integer in every slot, guards that this holds, and inlined calls. */
#include "compiler.h"

enum { INLINE_INSTRUCTIONS = 40, INLINE_DEPTH = 3 };

struct guard {
	enum condition passes;
	const char *reason;
	uint32_t instruction, integer_slots; /* As in struct exit. */
};

/* It takes its place in the source from the code before it. */
static void emit_guard(struct compiler *compiler, struct frame frame, struct guard guard)
{
	struct jitreg_position position = compiler->positions.items[compiler->positions.count - 1];
	uint32_t id = compiler->deopts.count;

	APPEND(compiler->code->exits,
	       (struct exit){frame.inlined, guard.instruction, guard.integer_slots});
	APPEND(compiler->deopts,
	       (struct jitreg_deopt){
		       .id = id,
		       .offset = compiler->bytes.count,
		       .kind = guard.passes == NEVER ? JITREG_DEOPT_SOFT : JITREG_DEOPT_EAGER,
		       .reason = guard.reason,
		       .line = position.line,
		       .column = position.column,
		       .inlined = frame.inlined,
	       });

	uint32_t skip = begin_skip(compiler, guard.passes);

	EMIT(compiler, 0x48, 0xbf); /* mov rdi, code */
	emit_pointer(compiler, compiler->code);
	EMIT(compiler, 0xbe); /* mov esi, id */
	emit_u32(compiler, id);
	EMIT(compiler, 0x48, 0x89, 0xea); /* mov rdx, rbp */
	emit_runtime_call(compiler, deoptimize);
	EMIT(compiler, 0x48, 0x81, 0xed); /* sub rbp, base: into the innermost baseline frame */
	emit_u32(compiler, frame.base);
	if (frame.base)
		describe_rbp(compiler, frame.base);
	EMIT(compiler, 0xff, 0xe0); /* jmp rax */
	if (frame.base)
		describe_rbp(compiler, 0);
	end_skip(compiler, skip);
}

/* The guard on a value's type. The slots before this one hold integers already. */
static void emit_to_integer(struct compiler *compiler, struct frame frame, uint32_t slot,
			    uint32_t next_instruction)
{
	EMIT_SLOT(compiler, frame, slot, 0xf2, 0x0f, 0x2c); /* cvttsd2si eax, [slot] */
	EMIT(compiler, 0xf2, 0x0f, 0x2a, 0xc0);		    /* cvtsi2sd xmm0, eax */
	EMIT_SLOT(compiler, frame, slot, 0xf2, 0x0f, 0xc2); /* cmpeqsd xmm0, [slot] */
	EMIT(compiler, 0);
	EMIT(compiler, 0x66, 0x0f, 0x7e, 0xc1); /* movd ecx, xmm0 */
	EMIT(compiler, 0x85, 0xc9);		/* test ecx, ecx */
	emit_guard(compiler, frame,
		   (struct guard){IF_NOT_ZERO, "not an integer", next_instruction, slot});
	EMIT_SLOT(compiler, frame, slot, 0x89); /* mov [slot], eax */
}

static void emit_arithmetic(struct compiler *compiler, struct frame frame, uint32_t index,
			    enum operation operation, uint32_t top)
{
	struct guard overflow = {IF_NO_OVERFLOW, "overflow", index, top};
	uint32_t right = top - 1;

	EMIT_SLOT(compiler, frame, top - 2, 0x8b); /* mov eax, [left] */
	if (operation == LESS || operation == EQUAL) {
		EMIT_SLOT(compiler, frame, right, 0x3b);		     /* cmp eax, [right] */
		EMIT(compiler, 0x0f, operation == LESS ? 0x9c : 0x94, 0xc0); /* setl or sete al */
		EMIT(compiler, 0x0f, 0xb6, 0xc0);			     /* movzx eax, al */
	} else if (operation == DIVIDE) {
		EMIT(compiler, 0x48, 0x63, 0x8d); /* movsxd rcx, [right] */
		emit_u32(compiler, slot_offset(frame, right));
		EMIT(compiler, 0x85, 0xc9); /* test ecx, ecx */
		emit_division_check(compiler);
		EMIT(compiler, 0x48, 0x98, 0x48, 0x99); /* cdqe; cqo */
		EMIT(compiler, 0x48, 0xf7, 0xf9);	/* idiv rcx */
		EMIT(compiler, 0x85, 0xd2);		/* test edx, edx */
		emit_guard(compiler, frame, (struct guard){IF_ZERO, "lost precision", index, top});
		EMIT(compiler, 0x48, 0x63, 0xc8); /* movsxd rcx, eax */
		EMIT(compiler, 0x48, 0x39, 0xc8); /* cmp rax, rcx */
		overflow.passes = IF_ZERO;
		emit_guard(compiler, frame, overflow);
	} else if (operation == MULTIPLY) {
		EMIT_SLOT(compiler, frame, right, 0x0f, 0xaf); /* imul eax, [right] */
		emit_guard(compiler, frame, overflow);
	} else {
		EMIT_SLOT(compiler, frame, right, operation == ADD ? 0x03 : 0x2b); /* add or sub */
		emit_guard(compiler, frame, overflow);
	}
	EMIT_SLOT(compiler, frame, top - 2, 0x89); /* mov [left], eax */
}

static bool should_inline(const struct compiler *compiler, struct frame frame,
			  const struct function *callee)
{
	int depth = 0;

	for (; frame.inlined; frame = compiler->code->frames.items[frame.parent])
		depth++;
	return callee && callee->baseline && depth < INLINE_DEPTH &&
	       callee->body.instructions.count <= INLINE_INSTRUCTIONS;
}

static instruction_emitter emit_instruction;

static void emit_inlined_call(struct compiler *compiler, struct frame caller, uint32_t index,
			      uint32_t slot)
{
	enum { LINK_SIZE = 16 }; /* A return address and a saved rbp. */
	const struct instruction *call = &caller.function->body.instructions.items[index];
	struct function *callee = call->callee;
	struct frame frame = {
		.function = callee,
		.base = caller.base + frame_size(&caller.function->body) + LINK_SIZE,
		.inlined = compiler->code->frames.count,
		.parent = caller.inlined,
		.call = index,
	};

	APPEND(compiler->code->frames, frame);
	APPEND(compiler->inlines,
	       (struct jitreg_inline){callee->name, callee->body.file, callee->body.line,
				      caller.inlined, call->line, call->column});
	for (uint32_t i = 0; i < callee->arity; i++)
		emit_copy(compiler, frame, i, caller, slot + i);
	emit_clear_locals(compiler, frame);

	uint32_t in_slots = compiler->bytes.count;

	emit_body(compiler, frame, emit_instruction);
	describe_variables(compiler, frame, JITREG_TYPE_INT32, in_slots);
	describe_position(compiler, caller, call->line, call->column);
	emit_copy(compiler, caller, slot, frame, callee->body.variables.count);
}

/* Doubles go in and a double comes out, whichever tier the callee is in. */
static void emit_real_call(struct compiler *compiler, struct frame frame, uint32_t index,
			   uint32_t slot)
{
	const struct instruction *call = &frame.function->body.instructions.items[index];

	for (uint32_t i = slot; i < slot + argument_count(call); i++) {
		EMIT_SLOT(compiler, frame, i, 0xf2, 0x0f, 0x2a); /* cvtsi2sd xmm0, [i] */
		EMIT_SLOT(compiler, frame, i, 0xf2, 0x0f, 0x11); /* movsd [i], xmm0 */
	}
	emit_call(compiler, frame, call, slot);
	EMIT_SLOT(compiler, frame, slot, 0xf2, 0x0f, 0x11); /* movsd [slot], xmm0 */
	emit_to_integer(compiler, frame, slot, index + 1);
}

static void emit_instruction(struct compiler *compiler, struct frame frame, uint32_t index,
			     uint32_t top)
{
	const struct instruction *instruction = &frame.function->body.instructions.items[index];
	double number = instruction->number;

	switch (instruction->operation) {
	case CONSTANT:
		if (number > INT32_MAX || number != (int32_t)number) {
			emit_guard(compiler, frame,
				   (struct guard){NEVER, "not an integer", index, top});
			break;
		}
		EMIT_SLOT(compiler, frame, top, 0xc7); /* mov dword [top], number */
		emit_u32(compiler, (uint32_t)number);
		break;
	case JUMP_IF_ZERO:
		EMIT_SLOT(compiler, frame, top - 1, 0x8b); /* mov eax, [slot] */
		EMIT(compiler, 0x85, 0xc0);		   /* test eax, eax */
		EMIT(compiler, 0x0f, 0x84, 0, 0, 0, 0);	   /* jz */
		break;
	case CALL:
	case PRINT:
		if (should_inline(compiler, frame, instruction->callee))
			emit_inlined_call(compiler, frame, index,
					  top - argument_count(instruction));
		else
			emit_real_call(compiler, frame, index, top - argument_count(instruction));
		break;
	default:
		emit_arithmetic(compiler, frame, index, instruction->operation, top);
	}
}

void optimize(struct function *function)
{
	struct compiler compiler;
	struct frame frame = begin_function(&compiler, function);

	describe_position(&compiler, frame, function->body.line, 0);
	for (uint32_t i = 0; i < function->arity; i++)
		emit_to_integer(&compiler, frame, i, 0);

	uint32_t in_slots = compiler.bytes.count;

	emit_body(&compiler, frame, emit_instruction);
	/* cvtsi2sd xmm0, [result] */
	EMIT_SLOT(&compiler, frame, function->body.variables.count, 0xf2, 0x0f, 0x2a);
	describe_variables(&compiler, frame, JITREG_TYPE_INT32, in_slots);
	function->optimized = end_function(&compiler, JITREG_KIND_OPTIMIZED);
	update_entry(function);
}
