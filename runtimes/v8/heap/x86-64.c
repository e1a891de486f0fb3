#include "runtimes/v8/heap/x86-64.h"

#include "dwarfgen/arch/instruction.h"
#include "runtimes/support/look-ahead.h"

enum {
	LONGEST_PROLOGUE = 32,
	MOST_INSTRUCTIONS = 2000,
	DEEPEST_FRAME = 1 << 20,
	TABLE_REGISTER = JITREG_X64_R10, /* Holds the address of a switch's table. */
};

struct search {
	struct look_ahead look;
	struct memory memory; /* Only the code and the stack: other loads would cost a page each. */
	struct frame_judge *judge;
	enum range_kind kind;
	uint64_t pc, stack_pointer, frame_pointer; /* Where the thread really is. */
	struct way_back *way;
	enum verdict verdict;
	bool has_called;
	bool has_left_frameless; /* On some path, with a return address that does not fit. */
};

static bool read_code_or_stack(struct memory *memory, uint64_t address, void *to, size_t size)
{
	struct search *search = (struct search *)((char *)memory - offsetof(struct search, memory));

	return ((address >= search->look.start && address < search->look.end) ||
		address - search->stack_pointer < DEEPEST_FRAME) &&
	       memory_read(search->judge->heap->memory, address, to, size);
}

/* slot is where the address lies, or 0 if that is not known. */
static bool try_return(struct search *search, uint64_t address, uint64_t slot, bool is_proved)
{
	if (!search->judge->can_return(search->judge, address, search->frame_pointer, is_proved)) {
		search->has_left_frameless = true;
		return false;
	}
	/* Only V8's own callers get an inexact stack pointer, and those go by the frame pointer. */
	*search->way = (struct way_back){
		address, slot >= search->stack_pointer ? slot + WORD : search->stack_pointer};
	search->verdict = HAS_NO_FRAME;
	return true;
}

static bool try_slot(struct search *search, uint64_t slot, bool is_proved)
{
	return try_return(search, heap_word(search->judge->heap, slot), slot, is_proved);
}

static enum progress at_frame_pointer(struct look_ahead *look, const struct way_out *way,
				      bool builds_frame)
{
	uint64_t top;
	bool knows_top = registers_get(&way->registers, STACK_POINTER, &top);

	return !builds_frame || try_return((struct search *)look, way->second,
					   knows_top ? top + WORD : 0, true)
		       ? ACCEPTED
		       : DEAD_END;
}

static bool accept(struct look_ahead *look, const struct way_out *way)
{
	struct search *search = (struct search *)look;
	uint64_t top = 0, table = 0;

	registers_get(&way->registers, STACK_POINTER, &top);
	registers_get(&way->registers, TABLE_REGISTER, &table);
	if (way->kind == OUT_BY_RETURN)
		return try_return(search, way->top, top, true);
	/* A callee may pop arguments, but only in code that has a frame to leave. */
	if (way->kind == OUT_BY_CALL) {
		search->has_called = true;
		return search->kind != RANGE_BUILTIN;
	}
	/* A function's prologue has been ruled out, so it takes its frame along when it jumps. */
	if (search->kind == RANGE_FUNCTION ||
	    (way->kind == OUT_BY_INDIRECT_JUMP && table >= look->start && table < look->end))
		return false;
	return try_return(search, way->top, top, false);
}

static bool starts_with(const struct instruction *instruction, enum effect_op op, unsigned reg)
{
	return instruction->effect_count && instruction->effects[0].op == op &&
	       instruction->effects[0].reg == reg;
}

/* The last pc at which a function has not touched the stack, or 0. Baseline and Liftoff code call
 * a builtin to make their frame. */
static uint64_t find_prologue(const struct search *search, bool is_in_call)
{
	uint64_t pc = search->look.start;
	struct instruction instruction;

	for (int i = 0; i < LONGEST_PROLOGUE && look_ahead_decode(&search->look, pc, &instruction);
	     i++) {
		if (instruction.flow == FLOW_CALL)
			return pc + (is_in_call ? instruction.size : 0);
		if (starts_with(&instruction, EFFECT_STORE, FRAME_POINTER))
			return pc;
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
			break;
		pc += instruction.size;
	}
	return 0;
}

/* Whether the instructions from start up to the pc lower the stack pointer by a register, and do
 * not reach the end of the loop that follows. */
static bool is_moving_stack(const struct search *search, uint64_t start)
{
	struct instruction instruction;
	bool is_lowered = false;

	for (; start < search->pc; start += instruction.size) {
		if (!look_ahead_decode(&search->look, start, &instruction) ||
		    (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_JUMP))
			return false;
		is_lowered |= starts_with(&instruction, EFFECT_SUBTRACT, STACK_POINTER);
	}
	return is_lowered && start == search->pc;
}

/* To make room for more arguments, builtins keep the stack pointer in a register, lower it, and
 * copy the top of the stack downwards. Until that has begun, the new top holds rubbish, often the
 * return address of an earlier call. The old top is right for as long as it is a return address. */
static bool returns_from_old_stack(struct search *search, const struct registers *registers)
{
	enum { REACH = 48, REX_W = 0x48, REX_B = 1, MOVE = 0x89, FROM_RSP = 0xe0, TO_ANY = 7 };
	uint64_t size = min_u64(search->pc - search->look.start, REACH), first = search->pc - size,
		 old;
	struct instruction move;
	uint8_t bytes[REACH];

	if (!memory_read(&search->memory, first, bytes, size))
		return false;
	for (size_t i = 0; i + 2 < size; i++)
		if ((bytes[i] & ~REX_B) == REX_W && bytes[i + 1] == MOVE &&
		    (bytes[i + 2] & ~TO_ANY) == FROM_RSP && is_moving_stack(search, first + i) &&
		    look_ahead_decode(&search->look, first + i, &move) &&
		    registers_get(registers, move.effects[0].reg, &old) &&
		    try_slot(search, old, false))
			return true;
	return false;
}

static enum verdict run_search(struct search *search, const struct registers *registers)
{
	uint64_t prologue =
		search->kind == RANGE_FUNCTION ? find_prologue(search, !registers->is_stopped) : 0;

	if (search->pc <= prologue)
		return try_slot(search, search->stack_pointer, true) ? HAS_NO_FRAME : LOST_RETURN;
	if (search->kind == RANGE_BUILTIN && registers->is_stopped &&
	    returns_from_old_stack(search, registers))
		return HAS_NO_FRAME;
	if (follow_code(&search->look, registers))
		return search->verdict;

	/* Every path throws or loops, or it moves its arguments in a way that is not followed. */
	bool is_frameless = search->has_left_frameless;

	if (!is_frameless && (search->has_called || prologue))
		return HAS_FRAME;
	if (try_slot(search, search->stack_pointer, false))
		return HAS_NO_FRAME;
	return is_frameless ? LOST_RETURN : HAS_FRAME;
}

enum verdict judge_frame(struct frame_judge *judge, struct code_range code,
			 const struct registers *registers, struct way_back *way)
{
	bool is_cut = registers->pc - code.start >= CODE_WINDOW / 2;
	uint64_t start = is_cut ? registers->pc - CODE_WINDOW / 2 : code.start;
	struct search search = {
		.look = {.memory = &search.memory,
			 .architecture = judge->architecture,
			 .start = start,
			 .end = min_u64(code.start + code.size, start + CODE_WINDOW),
			 .scratch = judge->window,
			 .accept = accept,
			 .at_frame_pointer = at_frame_pointer,
			 .most_instructions = MOST_INSTRUCTIONS},
		.memory.read = read_code_or_stack,
		.judge = judge,
		.kind = is_cut ? RANGE_UNKNOWN : code.kind,
		.pc = registers->pc,
		.stack_pointer = registers->values[STACK_POINTER],
		.frame_pointer = registers->values[FRAME_POINTER],
		.way = way,
		.verdict = HAS_FRAME,
		.has_called = !registers->is_stopped,
	};

	return run_search(&search, registers);
}

bool follows_call(const struct heap *heap, uint64_t address)
{
	enum { DIRECT = 0xe8, INDIRECT = 0xff, OPERATION_MASK = 0x38, CALL = 0x10, LONGEST = 7 };
	uint8_t bytes[LONGEST];

	if (!memory_read(heap->memory, address - LONGEST, bytes, LONGEST))
		return false;
	for (size_t i = 0; i + 1 < LONGEST; i++)
		if (bytes[i] == INDIRECT && (bytes[i + 1] & OPERATION_MASK) == CALL)
			return true;
	return bytes[LONGEST - 5] == DIRECT;
}

bool is_in_stack_scanner(const struct heap *heap, const struct registers *registers)
{
	/* It pushes a filler and five registers, and ends in: add rsp, 48; pop rbp; ret */
	static const uint8_t epilogue[] = {0x48, 0x83, 0xc4, 0x30, 0x5d, 0xc3};
	enum { FRAME_SIZE = 48, FILLER = 0xcdcdcd };
	uint64_t frame = registers->values[FRAME_POINTER];
	uint8_t bytes[sizeof epilogue];

	return !registers->is_stopped && frame - registers->values[STACK_POINTER] == FRAME_SIZE &&
	       heap_word(heap, frame - WORD) == FILLER &&
	       memory_read(heap->memory, registers->pc, bytes, sizeof bytes) &&
	       !memcmp(bytes, epilogue, sizeof bytes);
}

void restore_native_registers(const struct heap *heap, const struct registers *frame,
			      struct registers *caller)
{
	/* They are pushed after the frame's marker and a context. */
	static const uint8_t saved[] = {JITREG_X64_R12, JITREG_X64_R13, JITREG_X64_R14,
					JITREG_X64_R15, JITREG_X64_RBX};
	uint64_t slot = frame->values[FRAME_POINTER] + FRAME_FUNCTION, value;

	for (size_t i = 0; i < COUNT_OF(saved); i++) {
		slot -= WORD;
		if (slot >= frame->values[STACK_POINTER] ? memory_u64(heap->memory, slot, &value)
							 : registers_get(frame, saved[i], &value))
			registers_set(caller, saved[i], value);
	}
}
