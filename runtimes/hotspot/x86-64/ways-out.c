#include "runtimes/hotspot/x86-64/ways-out.h"

#include "dwarfgen/arch/instruction.h"
#include "runtimes/hotspot/x86-64/callers.h"
#include "runtimes/support/look-ahead.h"

enum { LARGEST_STUB = 1 << 24, THROWING_PC = JITREG_X64_RDX };

struct search {
	struct look_ahead look_ahead;
	struct jvm *jvm;
	const struct place *place;
	uint64_t only_calls_before;
	struct runtime_frame *caller;
};

static bool is_caller(struct search *search, const struct way_out *way, uint64_t pc,
		      uint64_t stack_pointer)
{
	jvm_set_caller(search->caller, pc, stack_pointer, &way->registers);
	return jvm_is_java_caller(search->jvm, search->caller);
}

/* The callee will return in the place of this code. */
static bool is_tail_call(struct search *search, const struct way_out *way)
{
	const struct place *place = search->place;
	uint64_t pointer;

	if (way->kind == OUT_BY_JUMP || !(place->codelet || strstr(place->name, "adapters")))
		return registers_get(&way->registers, STACK_POINTER, &pointer) &&
		       is_caller(search, way, way->top, pointer + WORD);
	/* An adapter for compiled code aligns the stack, but its caller has a frame pointer. */
	if (is_caller(search, way, way->top, place->stack_pointer) &&
	    search->jvm->place.kind != PLACE_COMPILED)
		return true;
	return registers_get(&way->registers, SENDER_AT_ENTRY, &pointer) &&
	       is_caller(search, way, way->top, pointer);
}

/* The interpreter returns by a jump. An exception goes to its handler in the caller's frame, with
 * the return address in a register. */
static bool returns_by_jump(struct search *search, const struct way_out *way)
{
	enum { JUMP_TO_RAX = 0xe0ff, JUMP_TO_R13 = 0xe5ff41 };
	uint64_t bytes = peek(&search->jvm->vm, way->registers.pc, 3);
	unsigned holder = !search->place->codelet	   ? THROWING_PC
			  : (uint16_t)bytes == JUMP_TO_RAX ? JITREG_X64_RAX
			  : bytes == JUMP_TO_R13	   ? JITREG_X64_R13
							   : THROWING_PC;
	uint64_t pc, stack_pointer;

	return way->kind == OUT_BY_INDIRECT_JUMP && registers_get(&way->registers, holder, &pc) &&
	       registers_get(&way->registers, STACK_POINTER, &stack_pointer) &&
	       is_caller(search, way, pc, stack_pointer);
}

/* During its call of the JVM, a stub that has a frame size is as the JVM itself walks it. */
static bool calls_from_full_frame(struct search *search, const struct way_out *way)
{
	uint32_t size = search->place->kind == PLACE_STUB ? search->place->blob.frame_size : 0;

	return size &&
	       jvm_follow_rule(way->memory, FIXED_FRAME(size), &way->registers, search->caller) &&
	       jvm_is_java_caller(search->jvm, search->caller);
}

/* The caller may be native code, which needs its registers back. */
static bool returns(struct search *search, const struct way_out *way)
{
	struct registers *caller = &search->caller->registers;

	*search->caller = (struct runtime_frame){.registers = way->registers};
	caller->known &= (uint32_t)architecture_x86_64.instructions->preserved | BIT(STACK_POINTER);
	caller->pc = way->top;
	caller->values[STACK_POINTER] += WORD;
	return caller->pc && caller->known & BIT(STACK_POINTER);
}

static bool accept_way_out(struct look_ahead *look_ahead, const struct way_out *way)
{
	struct search *search = (struct search *)look_ahead;

	if (search->only_calls_before &&
	    (way->kind != OUT_BY_CALL || way->registers.pc >= search->only_calls_before))
		return false;
	switch (way->kind) {
	case OUT_BY_CALL:
		return calls_from_full_frame(search, way);
	case OUT_BY_RETURN:
		return returns(search, way);
	default:
		return is_tail_call(search, way) || returns_by_jump(search, way);
	}
}

bool jvm_find_way_out(struct jvm *jvm, const struct place *place, const struct runtime_frame *frame,
		      uint64_t only_calls_before, struct runtime_frame *caller)
{
	uint64_t start = place->codelet ? place->codelet->start : place->blob.start;
	uint32_t size = place->codelet ? place->codelet->size : place->blob.size;

	if (size > LARGEST_STUB)
		return false;
	ARRAY_RESERVE(&jvm->stub_code, size);

	struct search search = {.look_ahead = {.memory = jvm->vm.memory,
					       .architecture = &architecture_x86_64,
					       .start = start,
					       .end = start + size,
					       .scratch = jvm->stub_code.items,
					       .accept = accept_way_out},
				.jvm = jvm,
				.place = place,
				.only_calls_before = only_calls_before,
				.caller = caller};

	return follow_code(&search.look_ahead, &frame->registers);
}
