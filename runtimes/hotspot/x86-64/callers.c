#include "runtimes/hotspot/x86-64/callers.h"

void jvm_set_caller(struct runtime_frame *caller, uint64_t pc, uint64_t stack_pointer,
		    const struct registers *callee)
{
	uint64_t frame_pointer;

	*caller = (struct runtime_frame){.registers.pc = pc};
	registers_set(&caller->registers, STACK_POINTER, stack_pointer);
	if (callee && registers_get(callee, FRAME_POINTER, &frame_pointer))
		registers_set(&caller->registers, FRAME_POINTER, frame_pointer);
}

bool jvm_follow_rule(struct memory *memory, struct frame rule, const struct registers *callee,
		     struct runtime_frame *caller)
{
	uint64_t cfa, pc, stack_pointer, frame_pointer;

	if (!rule.return_place || !registers_get(callee, rule.cfa_register, &cfa))
		return false;
	stack_pointer = cfa += rule.cfa_offset;

	uint64_t return_slot =
		rule.return_place == RETURN_ON_TOP ? callee->values[STACK_POINTER] : cfa - WORD;

	if (rule.return_place == RETURN_IN_REGISTER
		    ? !registers_get(callee, rule.return_register, &pc)
		    : !memory_u64(memory, return_slot, &pc))
		return false;
	if (rule.saved == SAVED_BOTH_POINTERS &&
	    !memory_u64(memory, cfa - 3 * WORD, &stack_pointer))
		return false;
	jvm_set_caller(caller, pc, stack_pointer, rule.saved ? NULL : callee);
	if (rule.saved && memory_u64(memory, cfa - 2 * WORD, &frame_pointer))
		registers_set(&caller->registers, FRAME_POINTER, frame_pointer);
	return true;
}

bool jvm_is_java_caller(struct jvm *jvm, struct runtime_frame *caller)
{
	caller->notes[NOTE_HAS_CALLED_JAVA] = true;
	return place_follows_java_call(jvm, jvm_find_place(jvm, caller));
}
