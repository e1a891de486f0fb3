#include "runtimes/hotspot/step.h"

#include "dwarfgen/arch/instruction.h"
#include "runtimes/hotspot/frames/x86-64.h"
#include "runtimes/hotspot/look-ahead.h"

enum { WORD = 8, SENDER_AT_ENTRY = JITREG_X64_R13, LARGEST_STUB = 1 << 24 };

/* A thread's note: the JavaFrameAnchor that was put aside by the last call of Java that the walk
 * has left. An anchor is the JVM's record of the frame that called out of Java. */
enum { NOTE_OLDER_ANCHOR };

static const char no_rule[] = "HotSpot's frame is not known at this instruction";
static const char no_caller[] = "the frame does not return to a call of Java";

/* Java code keeps no register for its caller but these two. */
static void set_caller(struct runtime_frame *caller, uint64_t pc, uint64_t stack_pointer,
		       const uint64_t *frame_pointer)
{
	*caller = (struct runtime_frame){.registers.pc = pc};
	registers_set(&caller->registers, STACK_POINTER, stack_pointer);
	if (frame_pointer)
		registers_set(&caller->registers, FRAME_POINTER, *frame_pointer);
}

static bool follow_rule(const struct hotspot *vm, struct frame rule, const struct registers *from,
			struct runtime_frame *caller)
{
	uint64_t cfa, pc, frame_pointer;

	if (!rule.return_place || !registers_get(from, rule.cfa_register, &cfa))
		return false;
	cfa += rule.cfa_offset;
	if (rule.return_place == RETURN_ON_TOP)
		pc = peek_word(vm, from->values[STACK_POINTER]);
	else if (rule.return_place == RETURN_BELOW_CFA)
		pc = peek_word(vm, cfa - WORD);
	else if (!registers_get(from, rule.return_register, &pc))
		return false;

	bool has_frame_pointer = rule.saved ? memory_u64(vm->memory, cfa - 2 * WORD, &frame_pointer)
					    : registers_get(from, FRAME_POINTER, &frame_pointer);

	set_caller(caller, pc,
		   rule.saved == SAVED_BOTH_POINTERS ? peek_word(vm, cfa - 3 * WORD) : cfa,
		   has_frame_pointer ? &frame_pointer : NULL);
	return true;
}

static bool is_java_caller(struct jvm *jvm, struct runtime_frame *caller)
{
	caller->notes[NOTE_HAS_CALLED_JAVA] = true;
	return place_follows_java_call(jvm, jvm_find_place(jvm, caller));
}

/* ---- Code with no rule ---- */

struct stub_search {
	struct look_ahead search;
	struct jvm *jvm;
	bool enters_interpreter; /* By its indirect jump, with the caller's stack pointer in r13. */
	uint64_t stack_pointer;	 /* Of the stub. */
	struct runtime_frame *caller;
};

/* The value that `jmp REGISTER` goes to, or 0. */
static uint64_t jump_target(const struct hotspot *vm, const struct registers *registers)
{
	enum { JUMP_TO_RAX = 0xe0ff, JUMP_TO_R13 = 0xe5ff41 };
	uint64_t bytes = peek(vm, registers->pc, 3);
	uint64_t target = 0;

	if ((uint16_t)bytes == JUMP_TO_RAX)
		registers_get(registers, JITREG_X64_RAX, &target);
	else if (bytes == JUMP_TO_R13)
		registers_get(registers, JITREG_X64_R13, &target);
	return target;
}

static bool accept_jump(struct stub_search *stub, const struct way_out *way)
{
	struct jvm *jvm = stub->jvm;
	struct runtime_frame *caller = stub->caller;
	uint64_t top = way->registers.values[STACK_POINTER], frame_pointer, sender;
	const uint64_t *link = registers_get(&way->registers, FRAME_POINTER, &frame_pointer)
				       ? &frame_pointer
				       : NULL;
	bool has_top = way->registers.known & BIT(STACK_POINTER);

	/* A jump to other code, which will return in this one's place. The adapter from the
	 * interpreter to compiled code aligns the stack, but its caller needs only the frame
	 * pointer. */
	if (stub->enters_interpreter && way->kind == OUT_BY_INDIRECT_JUMP) {
		set_caller(caller, way->top, stub->stack_pointer, link);
		if (is_java_caller(jvm, caller) && jvm->place.kind != PLACE_COMPILED)
			return true;
		if (registers_get(&way->registers, SENDER_AT_ENTRY, &sender)) {
			set_caller(caller, way->top, sender, link);
			if (is_java_caller(jvm, caller))
				return true;
		}
	} else if (has_top) {
		set_caller(caller, way->top, top + WORD, link);
		if (is_java_caller(jvm, caller))
			return true;
	}
	/* The interpreter's short cuts for some methods return by a jump. */
	if (!stub->enters_interpreter || !has_top)
		return false;
	set_caller(caller, jump_target(&jvm->vm, &way->registers), top, link);
	return is_java_caller(jvm, caller);
}

static bool accept_way_out(struct look_ahead *search, const struct way_out *way)
{
	struct stub_search *stub = (struct stub_search *)search;
	struct runtime_frame *caller = stub->caller;

	if (way->kind != OUT_BY_RETURN)
		return accept_jump(stub, way);
	if (!way->top || !(way->registers.known & BIT(STACK_POINTER)))
		return false;
	*caller = (struct runtime_frame){.registers = way->registers};
	caller->registers.known &=
		(uint32_t)search->architecture->instructions->preserved | BIT(STACK_POINTER);
	caller->registers.pc = way->top;
	caller->registers.values[STACK_POINTER] += WORD;
	return true;
}

static bool find_way_out(struct jvm *jvm, const struct place *place,
			 const struct runtime_frame *frame, struct runtime_frame *caller)
{
	const struct codelet *codelet = place->codelet;
	uint64_t start = codelet ? codelet->start : place->blob.start;
	uint32_t size = codelet ? codelet->size : place->blob.size;

	if (size > LARGEST_STUB)
		return false;
	ARRAY_RESERVE(&jvm->stub_code, size);

	struct stub_search stub = {.search = {jvm->vm.memory, &architecture_x86_64, start,
					      start + size, jvm->stub_code.items, accept_way_out},
				   .jvm = jvm,
				   .enters_interpreter = codelet || strstr(place->name, "adapters"),
				   .stack_pointer = place->stack_pointer,
				   .caller = caller};

	return look_ahead(&stub.search, &frame->registers);
}

/* ---- Stubs that need more ---- */

static void ignore_frame(struct frame_sink *sink, uint32_t offset, struct frame frame)
{
	(void)sink, (void)offset, (void)frame;
}

/* These stubs make a call, replace their caller's frame by empty ones for the interpreter, and
 * make their last call to have those filled in. */
static const char *step_from_deoptimizer(struct jvm *jvm, const struct place *place,
					 const struct runtime_frame *frame,
					 struct runtime_frame *caller)
{
	const struct hotspot *vm = &jvm->vm;
	const uint8_t *code = jvm_read_code(jvm, place->blob.start, place->blob.size);
	struct frame_sink sink = {.set = ignore_frame};

	if (place->is_stopped || !code)
		return "HotSpot is replacing a compiled frame";
	if (place->pc - place->blob.start <= frames_x86_64.of_calls(&sink, &place->blob, code))
		return follow_rule(vm, FIXED_FRAME(place->blob.frame_size), &frame->registers,
				   caller) &&
				       is_java_caller(jvm, caller)
			       ? NULL
			       : no_caller;

	uint64_t thread = hotspot_find_thread(vm, &jvm->threads, place->stack_pointer);
	uint64_t unpacking = thread ? peek_word(vm, thread + vm->layout.unpacking) : 0;

	if (!thread || !follow_rule(vm, LINKED_FRAME, &frame->registers, caller))
		return no_rule;
	caller->notes[NOTE_UNFILLED] =
		unpacking ? peek_int(vm, unpacking + vm->layout.unpacked_count) : 0;
	return is_java_caller(jvm, caller) ? NULL : no_caller;
}

static const char *step_from_stub(struct jvm *jvm, struct runtime_thread *thread,
				  const struct place *place, const struct runtime_frame *frame,
				  struct runtime_frame *caller)
{
	const struct hotspot *vm = &jvm->vm;
	const struct registers *registers = &frame->registers;

	if (!strcmp(place->name, "DeoptimizationBlob") || !strcmp(place->name, "UncommonTrapBlob"))
		return step_from_deoptimizer(jvm, place, frame, caller);
	if (place->pc == jvm->call_stub_return) {
		uint64_t slot = (uint64_t)(int32_t)vm->layout.call_wrapper_slot * WORD;

		thread->notes[NOTE_OLDER_ANCHOR] =
			peek_word(vm, registers->values[FRAME_POINTER] + slot) +
			vm->layout.wrapper_anchor;
		return find_way_out(jvm, place, frame, caller) ||
				       follow_rule(vm, LINKED_FRAME, registers, caller)
			       ? NULL
			       : no_rule;
	}
	if (place->has_called_java && strstr(place->name, "continuation"))
		return "the virtual thread's older frames are in the heap";
	/* During its call of the JVM, a stub that has a frame size is as the JVM itself walks it.
	 */
	if (!place->is_stopped && place->blob.frame_size &&
	    follow_rule(vm, FIXED_FRAME(place->blob.frame_size), registers, caller) &&
	    is_java_caller(jvm, caller))
		return NULL;
	return find_way_out(jvm, place, frame, caller) ? NULL : no_rule;
}

const char *jvm_step(struct jvm *jvm, struct runtime_thread *thread,
		     const struct runtime_frame *frame, struct runtime_frame *caller)
{
	const struct place place = *jvm_find_place(jvm, frame);
	struct frame rule = place.frame;

	if (place.kind == PLACE_STUB)
		return step_from_stub(jvm, thread, &place, frame, caller);
	if (place.is_damaged)
		return "the interpreter's frame holds no method";
	if (!follow_rule(&jvm->vm, rule, &frame->registers, caller))
		return find_way_out(jvm, &place, frame, caller) && is_java_caller(jvm, caller)
			       ? NULL
			       : no_rule;
	if (frame->notes[NOTE_UNFILLED])
		caller->notes[NOTE_UNFILLED] = frame->notes[NOTE_UNFILLED] - 1;
	return is_java_caller(jvm, caller) ? NULL : no_caller;
}

/* ---- Going on from a frame that is lost ---- */

static bool resume_at_anchor(struct jvm *jvm, uint64_t anchor, uint64_t lost_at,
			     struct runtime_frame *resumed)
{
	const struct hotspot *vm = &jvm->vm;
	uint64_t stack_pointer = peek_word(vm, anchor + vm->layout.anchor_sp);
	uint64_t frame_pointer = peek_word(vm, anchor + vm->layout.anchor_fp);
	uint64_t pc = peek_word(vm, anchor + vm->layout.anchor_pc);

	if (stack_pointer <= lost_at)
		return false;
	set_caller(resumed, pc ? pc : peek_word(vm, stack_pointer - WORD), stack_pointer,
		   frame_pointer ? &frame_pointer : NULL);
	return is_java_caller(jvm, resumed) || jvm->place.kind == PLACE_STUB;
}

/* The return barrier's first act is to load the stack pointer of the frame that entered the
 * continuation, from a field of the thread that no table has. */
static bool resume_at_carrier(struct jvm *jvm, uint64_t thread, const struct runtime_frame *lost,
			      struct runtime_frame *resumed)
{
	enum { LOAD_STACK_FROM_THREAD = 0xa78b49 }; /* mov rsp, [r15 + 4 bytes] */
	const struct hotspot *vm = &jvm->vm;

	if (!jvm->continuation_return || peek(vm, lost->registers.pc, 3) != LOAD_STACK_FROM_THREAD)
		return false;

	uint64_t entry = peek_word(vm, thread + peek_int(vm, lost->registers.pc + 3));

	set_caller(resumed, peek_word(vm, jvm->continuation_return), entry, NULL);
	return entry >= lost->registers.values[STACK_POINTER] && is_java_caller(jvm, resumed);
}

bool jvm_resume(struct jvm *jvm, struct runtime_thread *thread, const struct runtime_frame *lost,
		struct runtime_frame *resumed)
{
	uint64_t lost_at;

	if (!registers_get(&lost->registers, STACK_POINTER, &lost_at))
		return false;

	uint64_t java_thread = hotspot_find_thread(&jvm->vm, &jvm->threads, lost_at);
	uint64_t anchor = thread->notes[NOTE_OLDER_ANCHOR];

	return java_thread &&
	       (resume_at_carrier(jvm, java_thread, lost, resumed) ||
		resume_at_anchor(jvm, anchor ? anchor : java_thread + jvm->vm.layout.anchor,
				 lost_at, resumed));
}
