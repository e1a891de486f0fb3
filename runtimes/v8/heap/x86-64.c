#include "runtimes/v8/heap/x86-64.h"

#include "dwarfgen/arch/instruction.h"

enum {
	LONGEST_INSTRUCTION = 15,
	LONGEST_PROLOGUE = 32,
	MOST_INSTRUCTIONS = 2000,
	MOST_FORKS = 24,
	MOST_STORES = 24,
	MOST_TRANSFERS = 400,
	TABLE_REGISTER = JITREG_X64_R10, /* Holds the address of a switch's table. */
};

/* Stands for a stack pointer whose value is not known, so that pushes and pops still match. */
#define SOME_STACK (UINT64_C(1) << 60)

/* One way through the code ahead. A value of 0 is not known. */
struct path {
	uint32_t offset;
	bool has_called;
	uint64_t registers[REGISTER_COUNT];
	size_t store_count;
	struct {
		uint64_t address, value;
	} stores[MOST_STORES]; /* A ring of the latest. */
};

struct search {
	struct look_ahead *look;
	struct code_range range;
	struct machine_code code;
	uint64_t stack_pointer, frame_pointer; /* Where the thread really is. */
	struct way_back *way;
	bool has_left_frameless; /* On some path, with a return address that does not fit. */
	int fuel;
	size_t fork_count, transfer_count;
	uint32_t transfers[MOST_TRANSFERS]; /* The jumps and branches that were met. */
	struct path forks[MOST_FORKS];
};

enum outcome { GOES_ON, DEAD_END, LEAVES_FRAME, FOUND_RETURN };

static void decode(struct search *search, uint32_t offset, struct instruction *instruction)
{
	const struct machine_code *code = &search->code;

	*instruction = (struct instruction){.flow = FLOW_INVALID};
	if (offset < code->size && memory_read(search->look->heap->memory, code->address + offset,
					       search->look->window + offset,
					       min_u64(LONGEST_INSTRUCTION, code->size - offset)))
		decode_instruction(search->look->instructions, code, offset, instruction);
}

static uint64_t load(const struct search *search, const struct path *path, uint64_t address)
{
	for (size_t i = path->store_count; i && path->store_count - i < MOST_STORES; i--)
		if (path->stores[(i - 1) % MOST_STORES].address == address)
			return path->stores[(i - 1) % MOST_STORES].value;
	/* Only the stack matters, and other loads would cost a page each. */
	return address - search->stack_pointer < 1 << 20 ? heap_word(search->look->heap, address)
							 : 0;
}

static void apply(const struct search *search, struct path *path, const struct effect *effect)
{
	uint64_t *registers = path->registers, base = registers[effect->base];
	uint64_t sum = base ? base + (uint64_t)effect->value : 0;

	if (effect->op == EFFECT_COPY) {
		registers[effect->reg] = sum;
	} else if (effect->op == EFFECT_LOAD) {
		registers[effect->reg] = sum ? load(search, path, sum) : 0;
	} else if (effect->op == EFFECT_STORE && sum) {
		path->stores[path->store_count % MOST_STORES].address = sum;
		path->stores[path->store_count++ % MOST_STORES].value = registers[effect->reg];
	} else if (effect->op != EFFECT_STORE && effect->op != EFFECT_COMPARE) {
		registers[effect->reg] = 0;
	}
	registers[NO_REGISTER] = 0;
}

/* The word at slot is to be the return address. */
static enum outcome try_return(struct search *search, const struct path *path, uint64_t slot,
			       bool is_proved)
{
	uint64_t address = load(search, path, slot);

	if (!search->look->can_return(search->look, address, search->frame_pointer, is_proved)) {
		search->has_left_frameless = true;
		return DEAD_END;
	}
	/* Only V8's own callers get an inexact stack pointer, and those go by the frame pointer. */
	bool is_exact = slot >= search->stack_pointer && slot < SOME_STACK / 2;

	*search->way = (struct way_back){address, is_exact ? slot + WORD : search->stack_pointer};
	return FOUND_RETURN;
}

static bool builds_frame(const struct effect *effect)
{
	return effect->op == EFFECT_COPY && effect->reg == FRAME_POINTER &&
	       effect->base == STACK_POINTER;
}

static enum outcome run_effects(struct search *search, struct path *path,
				const struct instruction *instruction)
{
	uint64_t *registers = path->registers;

	for (size_t i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (builds_frame(effect))
			return try_return(search, path, registers[STACK_POINTER] + WORD, true);
		if (effect->reg == FRAME_POINTER && effect->op != EFFECT_STORE)
			return LEAVES_FRAME;
		apply(search, path, effect);
		if (instruction->reference == REFERENCE_ADDRESS && instruction->target != OUTSIDE)
			registers[effect->reg] = search->code.address + instruction->target;
	}
	for (uint64_t mask = instruction->clobbers; mask; mask &= mask - 1)
		registers[__builtin_ctzll(mask)] = 0;
	if (!registers[STACK_POINTER])
		registers[STACK_POINTER] = SOME_STACK + ((uint64_t)path->offset << 32);
	return GOES_ON;
}

static bool is_new_transfer(struct search *search, uint32_t offset)
{
	for (size_t i = 0; i < search->transfer_count; i++)
		if (search->transfers[i] == offset)
			return false;
	if (search->transfer_count == MOST_TRANSFERS)
		return false;
	search->transfers[search->transfer_count++] = offset;
	return true;
}

static enum outcome jump_away(struct search *search, const struct path *path)
{
	/* A function's prologue has been ruled out, so it takes its frame along. */
	if (search->range.kind == RANGE_FUNCTION)
		return DEAD_END;
	return try_return(search, path, path->registers[STACK_POINTER], false);
}

static enum outcome run_transfer(struct search *search, struct path *path,
				 const struct instruction *instruction)
{
	switch (instruction->flow) {
	case FLOW_CALL:
		if (search->range.kind != RANGE_BUILTIN)
			return LEAVES_FRAME;
		/* A callee may pop arguments, but only in code that has a frame to leave. */
		path->has_called = true;
		return GOES_ON;
	case FLOW_BRANCH:
		if (!is_new_transfer(search, instruction->offset))
			return DEAD_END;
		if (instruction->target != OUTSIDE && search->fork_count < MOST_FORKS) {
			search->forks[search->fork_count] = *path;
			search->forks[search->fork_count++].offset = instruction->target;
		}
		return GOES_ON;
	case FLOW_JUMP:
		if (instruction->target == OUTSIDE)
			return jump_away(search, path);
		path->offset = instruction->target;
		return is_new_transfer(search, instruction->offset) ? GOES_ON : DEAD_END;
	case FLOW_INDIRECT:
		if (path->registers[TABLE_REGISTER] - search->code.address < search->code.size)
			return DEAD_END;
		return jump_away(search, path);
	case FLOW_RETURN:
		return try_return(search, path, path->registers[STACK_POINTER], true);
	default:
		return DEAD_END;
	}
}

static enum outcome run_path(struct search *search, struct path *path)
{
	enum outcome outcome = GOES_ON;

	while (outcome == GOES_ON && search->fuel-- > 0) {
		struct instruction instruction;

		decode(search, path->offset, &instruction);
		path->offset += instruction.size;
		outcome = instruction.flow == FLOW_NEXT ? run_effects(search, path, &instruction)
							: run_transfer(search, path, &instruction);
	}
	return outcome == GOES_ON ? DEAD_END : outcome;
}

/* The offset of the last instruction that runs before a function has touched the stack, or -1.
 * Baseline and Liftoff code call a builtin to make their frame. */
static int64_t find_prologue(struct search *search, bool is_in_call)
{
	struct instruction instruction = {0};

	for (int i = 0; i < LONGEST_PROLOGUE; i++) {
		decode(search, instruction.offset + instruction.size, &instruction);
		if (instruction.flow == FLOW_CALL)
			return instruction.offset + (is_in_call ? instruction.size : 0);
		if (instruction.effect_count && instruction.effects[0].op == EFFECT_STORE &&
		    instruction.effects[0].reg == FRAME_POINTER)
			return instruction.offset;
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
			break;
	}
	return -1;
}

/* Whether the instructions from an offset up to the pc keep the stack pointer in a register, lower
 * it, and have not yet left the loop that follows. Returns that register, or NO_REGISTER. */
static unsigned keeps_old_stack(struct search *search, uint32_t offset, uint32_t pc)
{
	struct instruction instruction;
	bool is_lowered = false;

	decode(search, offset, &instruction);

	unsigned keeper = instruction.effects[0].reg;

	while ((offset += instruction.size) < pc) {
		decode(search, offset, &instruction);
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_JUMP)
			return NO_REGISTER;
		is_lowered |= instruction.effect_count &&
			      instruction.effects[0].op == EFFECT_SUBTRACT &&
			      instruction.effects[0].reg == STACK_POINTER;
	}
	return is_lowered && offset == pc ? keeper : NO_REGISTER;
}

/* To make room for more arguments, builtins copy the top of the stack downwards in a loop. Until
 * that has begun, the new top holds rubbish, which is often the return address of an earlier call.
 * The old top is right for as long as it is a return address. */
static bool returns_from_old_stack(struct search *search, const struct path *path)
{
	enum { REACH = 48, REX_W = 0x48, REX_B = 1, MOVE = 0x89, FROM_RSP = 0xe0, TO_ANY = 7 };
	uint32_t size = min_u64(path->offset, REACH), first = path->offset - size;
	uint8_t bytes[REACH];

	if (!memory_read(search->look->heap->memory, search->code.address + first, bytes, size))
		return false;
	for (uint32_t i = 0; i + 2 < size; i++) {
		if ((bytes[i] & ~REX_B) != REX_W || bytes[i + 1] != MOVE ||
		    (bytes[i + 2] & ~TO_ANY) != FROM_RSP)
			continue;

		uint64_t old = path->registers[keeps_old_stack(search, first + i, path->offset)];

		if (old && try_return(search, path, old, false) == FOUND_RETURN)
			return true;
	}
	return false;
}

static enum verdict run_search(struct search *search, struct path first)
{
	int64_t prologue =
		search->range.kind == RANGE_FUNCTION ? find_prologue(search, first.has_called) : -1;
	bool has_called = first.has_called;

	if (first.offset <= prologue)
		return try_return(search, &first, search->stack_pointer, true) == FOUND_RETURN
			       ? HAS_NO_FRAME
			       : LOST_RETURN;
	if (search->range.kind == RANGE_BUILTIN && !has_called &&
	    returns_from_old_stack(search, &first))
		return HAS_NO_FRAME;
	search->forks[search->fork_count++] = first;
	while (search->fork_count) {
		struct path path = search->forks[--search->fork_count];
		enum outcome outcome = run_path(search, &path);

		if (outcome != DEAD_END)
			return outcome == LEAVES_FRAME ? HAS_FRAME : HAS_NO_FRAME;
		has_called |= path.has_called;
	}

	/* Every path throws or loops, or it moves its arguments in a way that is not followed. */
	bool is_frameless = search->has_left_frameless;

	if (!is_frameless && (has_called || prologue >= 0))
		return HAS_FRAME;
	if (try_return(search, &first, search->stack_pointer, false) == FOUND_RETURN)
		return HAS_NO_FRAME;
	return is_frameless ? LOST_RETURN : HAS_FRAME;
}

enum verdict look_ahead(struct look_ahead *look, struct code_range code,
			const struct registers *registers, struct way_back *way)
{
	struct search search; /* Its arrays are large, and need no zeros. */
	uint64_t start = code.start;

	if (registers->pc - start >= CODE_WINDOW / 2) {
		start = registers->pc - CODE_WINDOW / 2;
		code.kind = RANGE_UNKNOWN;
	}
	memset(&search, 0, offsetof(struct search, transfers));
	search.look = look;
	search.range = code;
	search.code =
		(struct machine_code){.bytes = look->window,
				      .size = min_u64(code.start + code.size - start, CODE_WINDOW),
				      .address = start};
	search.stack_pointer = registers->values[STACK_POINTER];
	search.frame_pointer = registers->values[FRAME_POINTER];
	search.way = way;
	search.fuel = MOST_INSTRUCTIONS;

	struct path first = {.offset = registers->pc - start, .has_called = !registers->is_stopped};

	for (unsigned i = 0; i < JITREG_X64_RIP; i++)
		registers_get(registers, i, &first.registers[i]);
	return run_search(&search, first);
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
