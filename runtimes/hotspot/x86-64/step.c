#include "runtimes/hotspot/step.h"

#include "runtimes/hotspot/x86-64/callers.h"
#include "runtimes/hotspot/x86-64/ways-out.h"

/* A thread's note: the JavaFrameAnchor that was put aside by the last call of Java that the walk
 * has left. An anchor is the JVM's record of the frame that called out of Java. */
enum { NOTE_OLDER_ANCHOR };

static const char no_rule[] = "HotSpot's frame is not known at this instruction";

static const char *check_caller(struct jvm *jvm, struct runtime_frame *caller)
{
	return jvm_is_java_caller(jvm, caller) ? NULL
					       : "the frame does not return to a call of Java";
}

static void ignore_frame(struct frame_sink *sink, uint32_t offset, struct frame frame)
{
	(void)sink, (void)offset, (void)frame;
}

static const char *step_from_stub(struct jvm *jvm, const struct place *place,
				  const struct runtime_frame *frame, uint64_t only_calls_before,
				  struct runtime_frame *caller)
{
	if (!place->is_stopped && place->blob.frame_size &&
	    jvm_follow_rule(jvm->vm.memory, FIXED_FRAME(place->blob.frame_size), &frame->registers,
			    caller) &&
	    jvm_is_java_caller(jvm, caller))
		return NULL;
	return jvm_find_way_out(jvm, place, frame, only_calls_before, caller) ? NULL : no_rule;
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

	if (!code)
		return no_rule;

	uint64_t last_call = place->blob.start + frames_x86_64.of_calls(&sink, &place->blob, code);

	if (place->pc <= last_call)
		return step_from_stub(jvm, place, frame, last_call, caller)
			       ? "HotSpot is replacing a compiled frame"
			       : NULL;
	if (place->is_stopped)
		return step_from_stub(jvm, place, frame, 0, caller);

	uint64_t thread = hotspot_find_thread(vm, &jvm->threads, place->stack_pointer);
	uint64_t unpacking = thread ? peek_word(vm, thread + vm->layout.unpacking) : 0;

	if (!thread || !jvm_follow_rule(vm->memory, LINKED_FRAME, &frame->registers, caller))
		return no_rule;
	caller->notes[NOTE_UNFILLED] =
		unpacking ? peek_int(vm, unpacking + vm->layout.unpacked_count) : 0;
	return check_caller(jvm, caller);
}

static const char *step_from_call_stub(struct jvm *jvm, struct runtime_thread *thread,
				       const struct place *place, const struct runtime_frame *frame,
				       struct runtime_frame *caller)
{
	const struct hotspot *vm = &jvm->vm;
	uint64_t slot = (uint64_t)(int32_t)vm->layout.call_wrapper_slot * WORD;
	uint64_t wrapper = peek_word(vm, frame->registers.values[FRAME_POINTER] + slot);

	thread->notes[NOTE_OLDER_ANCHOR] = wrapper + vm->layout.wrapper_anchor;
	return jvm_find_way_out(jvm, place, frame, 0, caller) ||
			       jvm_follow_rule(vm->memory, LINKED_FRAME, &frame->registers, caller)
		       ? NULL
		       : no_rule;
}

/* For one instruction of its entry, the interpreter has a new frame pointer and nothing below. */
static bool step_from_bare_frame(struct jvm *jvm, const struct place *place,
				 const struct registers *registers, struct runtime_frame *caller)
{
	if (!place->codelet || place->codelet->kind != CODELET_METHOD_ENTRY || !place->is_stopped ||
	    registers->values[FRAME_POINTER] != place->stack_pointer ||
	    !jvm_follow_rule(jvm->vm.memory, LINKED_FRAME, registers, caller))
		return false;
	return registers_get(registers, SENDER_AT_ENTRY, &caller->registers.values[STACK_POINTER]);
}

const char *jvm_step(struct jvm *jvm, struct runtime_thread *thread,
		     const struct runtime_frame *frame, struct runtime_frame *caller)
{
	/* A copy, as checking the caller finds another. */
	const struct place place = *jvm_find_place(jvm, frame);

	if (place.pc == jvm->call_stub_return)
		return step_from_call_stub(jvm, thread, &place, frame, caller);
	if (place.kind == PLACE_STUB) {
		if (!strcmp(place.name, "DeoptimizationBlob") ||
		    !strcmp(place.name, "UncommonTrapBlob"))
			return step_from_deoptimizer(jvm, &place, frame, caller);
		if (place.has_called_java && strstr(place.name, "continuation"))
			return "the virtual thread's older frames are in the heap";
		return step_from_stub(jvm, &place, frame, 0, caller);
	}
	if (place.is_damaged)
		return "the interpreter's frame holds no method";
	if (!jvm_follow_rule(jvm->vm.memory, place.frame, &frame->registers, caller) &&
	    !step_from_bare_frame(jvm, &place, &frame->registers, caller) &&
	    !jvm_find_way_out(jvm, &place, frame, 0, caller))
		return no_rule;
	if (frame->notes[NOTE_UNFILLED])
		caller->notes[NOTE_UNFILLED] = frame->notes[NOTE_UNFILLED] - 1;
	return check_caller(jvm, caller);
}

static bool resume_at_anchor(struct jvm *jvm, uint64_t anchor, uint64_t lost_at,
			     struct runtime_frame *resumed)
{
	const struct hotspot *vm = &jvm->vm;
	uint64_t stack_pointer = peek_word(vm, anchor + vm->layout.anchor_sp);
	uint64_t frame_pointer = peek_word(vm, anchor + vm->layout.anchor_fp);
	uint64_t pc = peek_word(vm, anchor + vm->layout.anchor_pc);

	if (stack_pointer <= lost_at)
		return false;
	jvm_set_caller(resumed, pc ? pc : peek_word(vm, stack_pointer - WORD), stack_pointer, NULL);
	if (frame_pointer)
		registers_set(&resumed->registers, FRAME_POINTER, frame_pointer);
	return jvm_is_java_caller(jvm, resumed) || jvm->place.kind == PLACE_STUB;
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

	jvm_set_caller(resumed, peek_word(vm, jvm->continuation_return), entry, NULL);
	return entry >= lost->registers.values[STACK_POINTER] && jvm_is_java_caller(jvm, resumed);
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
