#include "runtimes/v8/heap/frames.h"

#include "runtimes/v8/heap/optimized.h"

static bool find_builtin(struct v8 *v8, uint64_t pc, struct place *place)
{
	uint64_t start;
	const struct builtin *builtin = builtin_at(&v8->builtins, &v8->heap, pc, &start);

	if (builtin)
		*place = (struct place){
			PLACE_BUILTIN, {start, builtin->size, RANGE_BUILTIN}, .builtin = builtin};
	return builtin;
}

/* The instance is in the frame, or in a function that has none, in a register or a caller's. */
static bool search_wasm(struct v8 *v8, const struct registers *registers, struct wasm_code *code)
{
	enum { NEARBY_WORDS = 48 };
	struct heap *heap = &v8->heap;
	struct scripts *scripts = &v8->functions.scripts;
	uint64_t address = registers_instruction(registers), value;

	if (wasm_search(&v8->wasm, heap, scripts,
			heap_word(heap, registers->values[FRAME_POINTER] + FRAME_FUNCTION), address,
			code))
		return true;
	if (registers_get(registers, WASM_INSTANCE_REGISTER, &value) &&
	    wasm_search(&v8->wasm, heap, scripts, value, address, code))
		return true;
	for (uint64_t i = 0; registers->is_stopped && i < NEARBY_WORDS; i++)
		if (wasm_search(&v8->wasm, heap, scripts,
				heap_word(heap, registers->values[STACK_POINTER] + i * WORD),
				address, code))
			return true;
	return false;
}

static enum place_kind find_generated(struct v8 *v8, const struct registers *registers,
				      uint64_t lowest, struct place *place)
{
	struct heap *heap = &v8->heap;
	uint64_t address = registers_instruction(registers);
	uint64_t marker = heap_word(heap, registers->values[FRAME_POINTER] + FRAME_MARKER);
	bool expects_wasm = has_frame_type(marker, heap->layout.frames.wasm);

	if (code_recall(&v8->hints, heap, address, &place->code))
		return PLACE_HEAP;
	if (wasm_recall(&v8->wasm, heap, address, &place->wasm) ||
	    (expects_wasm && search_wasm(v8, registers, &place->wasm)))
		return PLACE_WASM;
	if (builtins_find_copy(&v8->builtins, heap, registers->pc) &&
	    find_builtin(v8, registers->pc, place))
		return PLACE_BUILTIN;
	if (code_search(&v8->hints, heap, address, lowest, &place->code))
		return PLACE_HEAP;
	if (!expects_wasm && search_wasm(v8, registers, &place->wasm))
		return PLACE_WASM;
	/* Wrappers of imports and tables of jumps belong to no module. */
	return registers->is_stopped || expects_wasm ||
			       has_frame_type(marker, heap->layout.frames.wasm_to_js)
		       ? PLACE_UNNAMED
		       : PLACE_FOREIGN;
}

/* The deoptimizer makes frames that return to the very start of a builtin. So builtins go by the pc
 * itself, which is safe since padding follows each. */
static struct place find_place(struct v8 *v8, const struct registers *registers)
{
	struct place place = {.kind = PLACE_FOREIGN};
	struct runtime_region region;
	uint64_t pc = registers->pc;

	if (!v8->builtins.size || pc < CODE_WINDOW || pc >> 47 || find_builtin(v8, pc, &place))
		return place;
	if (is_in_stack_scanner(&v8->heap, registers))
		return (struct place){.kind = PLACE_STACK_SCANNER};
	if (!v8->target->next_region(v8->target, pc, &region) || region.start > pc)
		region = (struct runtime_region){0};
	/* With --use-largepages, node's own code is anonymous memory. */
	if (v8->builtins.start >= region.start && v8->builtins.start < region.end)
		return place;
	if (region.path) {
		/* A copy of the builtins is a mapping of its own, and no larger than they are. */
		if (region.end - region.start <=
			    align_up(v8->builtins.size, TARGET_PAGE) + TARGET_PAGE &&
		    v8->path && !strcmp(region.path, v8->path) &&
		    builtins_find_copy(&v8->builtins, &v8->heap, pc))
			find_builtin(v8, pc, &place);
		return place;
	}
	place.kind = find_generated(v8, registers, region.start, &place);
	if (place.kind == PLACE_HEAP)
		place.range = (struct code_range){
			place.code.start, place.code.size,
			place.code.kind == CODE_INTERPRETER ? RANGE_BUILTIN : RANGE_FUNCTION};
	else if (place.kind == PLACE_WASM)
		place.range = (struct code_range){place.wasm.start, place.wasm.size,
						  place.wasm.function < 0 ? RANGE_UNKNOWN
									  : RANGE_FUNCTION};
	else if (place.kind == PLACE_UNNAMED)
		place.range =
			(struct code_range){pc - CODE_WINDOW / 4, CODE_WINDOW / 2, RANGE_UNKNOWN};
	return place;
}

static struct place find_return_place(struct v8 *v8, uint64_t address, uint64_t frame_pointer)
{
	struct registers registers = {.pc = address};

	registers_set(&registers, FRAME_POINTER, frame_pointer);
	return find_place(v8, &registers);
}

/* Whether the code is that of the function in a frame, as far as that can be told. */
static bool runs_function_of(struct v8 *v8, const struct place *place, uint64_t frame_pointer)
{
	struct heap *heap = &v8->heap;
	uint64_t shared = closure_shared(heap, heap_word(heap, frame_pointer + FRAME_FUNCTION));

	if (is_optimized(place)) {
		uint64_t own = optimized_shared(heap, &place->code);

		return shared && (!own || own == shared);
	}
	if (place->kind == PLACE_HEAP && place->code.kind == CODE_BASELINE)
		return shared && shared_bytecode(heap, shared) ==
					 bytecode_of(heap, object_of(heap, place->code.data));
	return shared || !is_interpreter(place);
}

static bool can_return(struct frame_judge *judge, uint64_t address, uint64_t frame_pointer,
		       bool is_proved)
{
	struct v8 *v8 = (struct v8 *)((char *)judge - offsetof(struct v8, judge));
	bool is_after_call = follows_call(&v8->heap, address);

	if (is_proved && is_after_call)
		return true;

	/* Return addresses that V8 has written itself may follow no call. */
	struct place place = is_after_call || is_proved
				     ? find_return_place(v8, address, frame_pointer)
				     : (struct place){.kind = PLACE_FOREIGN};

	if (!is_after_call && find_builtin(v8, address, &place))
		return place.range.start == address;
	if (!is_after_call && !is_optimized(&place))
		return false;
	return place.kind != PLACE_FOREIGN && runs_function_of(v8, &place, frame_pointer);
}

void frames_init(struct v8 *v8)
{
	v8->judge.heap = &v8->heap;
	v8->judge.architecture = v8->target->architecture;
	v8->judge.can_return = can_return;
}

static enum verdict judge_builtin(struct v8 *v8, struct frame *frame)
{
	const struct registers *registers = &frame->seen.registers;
	const struct builtin *builtin = frame->place.builtin;
	uint32_t offset = builtin->offset + (uint32_t)(registers->pc - frame->place.range.start);

	if (builtin->role == BUILTIN_DEOPTIMIZER)
		return LOST_RETURN;
	if (!registers->is_stopped &&
	    (offset == builtin->offset ||
	     intern_find(&v8->framed_returns, &offset, sizeof offset) != NOT_INTERNED))
		return HAS_FRAME;

	enum verdict verdict = judge_frame(&v8->judge, frame->place.range, registers, &frame->way);

	if (verdict == HAS_FRAME && !registers->is_stopped)
		intern(&v8->framed_returns, &offset, sizeof offset);
	return verdict;
}

static enum verdict find_verdict(struct v8 *v8, struct frame *frame)
{
	const struct registers *registers = &frame->seen.registers;

	if (!v8->target->architecture->instructions)
		return registers->is_stopped ? LOST_RETURN : HAS_FRAME;
	if (frame->place.kind == PLACE_BUILTIN)
		return judge_builtin(v8, frame);
	if (!registers->is_stopped && !(frame->place.kind == PLACE_WASM &&
					frame->seen.notes[NOTE_CALLEE] & CALLED_JUMP_TABLE))
		return HAS_FRAME;
	return judge_frame(&v8->judge, frame->place.range, registers, &frame->way);
}

/* Code with no name may be another JIT's, unless V8's has called it or has marked its frame. */
static bool is_wasm_stub(struct v8 *v8, const struct frame *frame)
{
	const struct layout *layout = &v8->heap.layout;
	uint64_t marker = heap_word(&v8->heap, frame->pointer + FRAME_MARKER);

	if (frame->verdict == HAS_NO_FRAME)
		return find_return_place(v8, frame->way.pc, frame->pointer).kind != PLACE_FOREIGN;
	if (frame->stack > frame->pointer + FRAME_MARKER)
		return find_return_place(v8, heap_word(&v8->heap, frame->pointer + FRAME_RETURN),
					 heap_word(&v8->heap, frame->pointer))
			       .kind != PLACE_FOREIGN;
	return has_frame_type(marker, layout->frames.wasm) ||
	       has_frame_type(marker, layout->frames.wasm_to_js);
}

const struct frame *frame_examine(struct v8 *v8, const struct runtime_frame *seen)
{
	const struct registers *registers = &seen->registers;
	struct frame *frame = &v8->last;
	uint64_t stack = 0, pointer = 0;
	bool is_known = registers_get(registers, STACK_POINTER, &stack) &&
			registers_get(registers, FRAME_POINTER, &pointer);

	if (frame->seen.registers.pc == registers->pc && frame->stack == stack &&
	    frame->pointer == pointer && frame->seen.registers.is_stopped == registers->is_stopped)
		return frame;
	frame->seen = *seen;
	frame->stack = stack;
	frame->pointer = pointer;
	frame->place = is_known ? find_place(v8, registers) : (struct place){.kind = PLACE_FOREIGN};
	if (frame->place.kind != PLACE_FOREIGN)
		frame->verdict = find_verdict(v8, frame);
	if (frame->place.kind == PLACE_UNNAMED && !is_wasm_stub(v8, frame))
		frame->place.kind = PLACE_FOREIGN;
	return frame;
}

/* V8's code keeps no register for its caller but the one that points at the isolate. */
static void set_caller(struct runtime_frame *caller, struct way_back way, uint64_t frame_pointer,
		       uint32_t kept)
{
	caller->registers.pc = way.pc;
	caller->registers.known &= kept | BIT(ROOT_REGISTER);
	registers_set(&caller->registers, STACK_POINTER, way.stack_pointer);
	registers_set(&caller->registers, FRAME_POINTER, frame_pointer);
}

/* The optimized code's return address, if one of some words is that. */
static uint64_t find_deopt_exit(struct v8 *v8, uint64_t first, size_t count, uint64_t frame_pointer,
				uint64_t *slot)
{
	for (*slot = first; *slot < first + count * WORD; *slot += WORD) {
		uint64_t address = heap_word(&v8->heap, *slot);

		if (!follows_call(&v8->heap, address))
			continue;

		struct place place = find_return_place(v8, address, 0);

		if (is_optimized(&place) && is_deopt_exit(&v8->heap, &place.code, address) &&
		    (!frame_pointer || runs_function_of(v8, &place, frame_pointer)))
			return address;
	}
	return 0;
}

/* While C++ works out the new frames, the old one is off the stack. Only the Deoptimizer object
 * knows where it returned to: it has the caller's stack pointer, frame pointer and pc in a row. */
static bool step_to_gone_frame(struct v8 *v8, const struct frame *frame,
			       struct runtime_frame *caller)
{
	enum { OBJECT_WORDS = 32 };
	uint64_t pushed = stack_before_alignment(&v8->heap, frame->stack), top = pushed + WORD;
	uint64_t object = heap_word(&v8->heap, pushed), words[OBJECT_WORDS], slot;

	if (!memory_read(v8->heap.memory, object, words, sizeof words))
		return false;
	for (size_t i = 0; i + 2 < OBJECT_WORDS; i++) {
		if (words[i] != top || words[i + 1] < top || !words[i + 2])
			continue;

		uint64_t exit = find_deopt_exit(v8, object, i, 0, &slot);

		if (!exit)
			return false;
		set_caller(caller, (struct way_back){exit, pushed}, frame->pointer, 0);
		caller->notes[NOTE_CALLEE] = CALLED_DEOPTIMIZER | FRAME_IS_GONE;
		caller->notes[NOTE_STACK] = top;
		caller->notes[NOTE_FRAME] = words[i + 1];
		caller->notes[NOTE_PC] = words[i + 2];
		return true;
	}
	return false;
}

/* It builds no frame. It pushes all registers, and later replaces its caller's frame. */
static const char *step_deoptimizer(struct v8 *v8, const struct frame *frame,
				    struct runtime_frame *caller)
{
	enum { MOST_PUSHED = 56 };
	uint64_t slot, exit;

	if (!frame->seen.registers.is_stopped && step_to_gone_frame(v8, frame, caller))
		return NULL;
	exit = find_deopt_exit(v8, frame->stack, MOST_PUSHED, frame->pointer, &slot);
	if (!exit || slot >= frame->pointer)
		return "V8's deoptimizer is replacing the next frame";
	set_caller(caller, (struct way_back){exit, slot + WORD}, frame->pointer, 0);
	caller->notes[NOTE_CALLEE] = CALLED_DEOPTIMIZER;
	return NULL;
}

const char *frame_step(struct v8 *v8, const struct frame *frame, struct runtime_frame *caller)
{
	const struct builtin *builtin =
		frame->place.kind == PLACE_BUILTIN ? frame->place.builtin : NULL;
	enum builtin_role role = builtin ? builtin->role : BUILTIN_STUB;
	const uint64_t *notes = frame->seen.notes;
	uint64_t record[2];

	if (notes[NOTE_CALLEE] & FRAME_IS_GONE) {
		set_caller(caller, (struct way_back){notes[NOTE_PC], notes[NOTE_STACK]},
			   notes[NOTE_FRAME], 0);
		return NULL;
	}
	if (role == BUILTIN_DEOPTIMIZER)
		return step_deoptimizer(v8, frame, caller);
	if (frame->verdict == LOST_RETURN && !v8->target->architecture->instructions)
		return "this build of jitreg cannot decode instructions";

	/* The callee's registers may still say what the caller runs, and where. */
	uint32_t kept = frame->seen.registers.is_stopped
				? BIT(FUNCTION_REGISTER) | BIT(BYTECODE_OFFSET_REGISTER)
				: 0;

	if (role == BUILTIN_HANDLER && frame->verdict != LOST_RETURN)
		caller->notes[NOTE_CALLEE] = (builtin->number + UINT64_C(1)) << HANDLER_SHIFT |
					     (frame->verdict == HAS_FRAME ? CALLEE_HAS_FRAME : 0);
	if (frame->verdict == HAS_NO_FRAME && frame->place.range.kind == RANGE_UNKNOWN)
		caller->notes[NOTE_CALLEE] = CALLED_JUMP_TABLE;
	if (frame->verdict == HAS_NO_FRAME) {
		set_caller(caller, frame->way, frame->pointer,
			   role == BUILTIN_CALLED_BY_NATIVE ? UINT32_MAX : kept);
		return NULL;
	}
	if (frame->pointer % WORD || frame->pointer < frame->stack ||
	    !memory_read(v8->heap.memory, frame->pointer, record, sizeof record))
		return "its frame pointer does not point into the stack";
	set_caller(caller, (struct way_back){record[1], frame->pointer + sizeof record}, record[0],
		   frame->place.kind == PLACE_STACK_SCANNER ? UINT32_MAX
		   : role == BUILTIN_HANDLER		    ? kept
							    : 0);
	if (role == BUILTIN_CALLED_BY_NATIVE)
		restore_native_registers(&v8->heap, &frame->seen.registers, &caller->registers);
	return NULL;
}
