#include "runtimes/support/look-ahead.h"

#include "dwarfgen/arch/instruction.h"

#include <elf.h>

enum { MOST_INSTRUCTIONS = 8192, MOST_STORES = 512, MOST_FORKS = 32, MOST_BRANCHES = 256 };
enum { LONGEST_INSTRUCTION = 15, WORD = 8 };

/* A stack pointer that is computed moves here, where no process has memory. What is
 * pushed from then on can be popped, until the real stack pointer is restored. */
#define SCRATCH_STACK UINT64_C(0xf000000000000000)
#define SCRATCH_STACK_SIZE UINT64_C(0x100000)

_Static_assert((int)FIRST_VECTOR <= (int)UNWIND_ROW_COLUMNS,
	       "struct registers holds the general ones");

struct store {
	uint64_t address, value;
	uint8_t size;
	bool is_known;
};

struct path {
	uint64_t pc;
	uint64_t values[REGISTER_COUNT];
	uint64_t known;
	uint32_t store_count;
};

struct machine {
	struct memory memory;
	struct look_ahead *search;
	struct path path;
	/* In the order in which the path made them. A fork shares those before it. */
	struct store stores[MOST_STORES];
	struct path forks[MOST_FORKS];	  /* The ways not taken. */
	uint64_t branches[MOST_BRANCHES]; /* Those that some path has passed. */
	uint32_t fork_count, branch_count, scratch_count;
};

static bool is_known(const struct path *path, unsigned reg)
{
	return reg < NO_REGISTER && path->known & REGISTER_BIT(reg);
}

static void assign(struct path *path, unsigned reg, uint64_t value, bool known)
{
	path->values[reg] = value;
	path->known = (path->known & ~REGISTER_BIT(reg)) | (uint64_t)known << reg;
}

static bool load(const struct machine *machine, uint64_t address, uint64_t *value)
{
	for (uint32_t i = machine->path.store_count; i--;) {
		const struct store *store = &machine->stores[i];

		if (address - store->address < store->size || store->address - address < WORD) {
			*value = store->value;
			return store->is_known && store->address == address;
		}
	}
	return address < SCRATCH_STACK && memory_u64(machine->search->memory, address, value);
}

static bool read_word(struct memory *memory, uint64_t address, void *to, size_t size)
{
	return size == WORD && load((struct machine *)memory, address, to);
}

/* False if the path cannot be followed further. */
static bool apply(struct machine *machine, const struct effect *effect)
{
	struct path *path = &machine->path;
	uint64_t address = path->values[effect->base] + (uint64_t)(int64_t)effect->value;
	bool has_address = is_known(path, effect->base);
	uint64_t loaded = 0;

	switch (effect->op) {
	case EFFECT_COPY:
		assign(path, effect->reg, address, has_address);
		break;
	case EFFECT_LOAD:
		has_address = has_address && load(machine, address, &loaded);
		assign(path, effect->reg, loaded, has_address);
		break;
	case EFFECT_STORE:
		if (path->store_count == MOST_STORES)
			return false;
		if (has_address)
			machine->stores[path->store_count++] =
				(struct store){address, path->values[effect->reg], effect->size,
					       is_known(path, effect->reg)};
		break;
	case EFFECT_COMPARE:
		break;
	default:
		assign(path, effect->reg, 0, false);
	}
	return true;
}

static struct way_out way_here(struct machine *machine, enum way_kind kind)
{
	const struct path *path = &machine->path;
	uint64_t stack_pointer = path->values[machine->search->architecture->stack_pointer];
	struct way_out way = {.kind = kind, .memory = &machine->memory, .registers.pc = path->pc};

	for (unsigned reg = 0; reg < FIRST_VECTOR; reg++)
		if (is_known(path, reg) && path->values[reg] < SCRATCH_STACK)
			registers_set(&way.registers, reg, path->values[reg]);
	memory_u64(way.memory, stack_pointer, &way.top);
	memory_u64(way.memory, stack_pointer + WORD, &way.second);
	return way;
}

static bool offer(struct machine *machine, enum way_kind kind)
{
	struct way_out way = way_here(machine, kind);

	return machine->search->accept(machine->search, &way);
}

/* False for a branch that was passed before, so that no loop is run twice. */
static bool is_new_branch(struct machine *machine)
{
	for (uint32_t i = 0; i < machine->branch_count; i++)
		if (machine->branches[i] == machine->path.pc)
			return false;
	if (machine->branch_count == MOST_BRANCHES)
		return false;
	machine->branches[machine->branch_count++] = machine->path.pc;
	return true;
}

static void fork_at(struct machine *machine, uint64_t pc)
{
	/* The newest are the nearest to a way out. */
	if (machine->fork_count == MOST_FORKS)
		memmove(machine->forks, machine->forks + 1,
			--machine->fork_count * sizeof *machine->forks);
	machine->forks[machine->fork_count] = machine->path;
	machine->forks[machine->fork_count++].pc = pc;
}

/* The decoder gives a target as an offset in the code, so it is shown the whole of the code. Only
 * the bytes of this instruction are filled in. */
bool look_ahead_decode(const struct look_ahead *search, uint64_t pc,
		       struct instruction *instruction)
{
	uint64_t offset = pc - search->start;
	uint64_t size = search->end - search->start;

	if (!search->architecture->instructions || offset >= size ||
	    !memory_read(search->memory, pc, search->scratch + offset,
			 min_u64(size - offset, LONGEST_INSTRUCTION)))
		return false;
	decode_instruction(search->architecture->instructions,
			   &(struct machine_code){.bytes = search->scratch,
						  .size = (uint32_t)size,
						  .address = search->start},
			   (uint32_t)offset, instruction);
	return true;
}

static enum progress follow_flow(struct machine *machine, const struct instruction *instruction)
{
	const struct look_ahead *search = machine->search;
	struct path *path = &machine->path;
	uint64_t next = path->pc + instruction->size;

	switch (instruction->flow) {
	case FLOW_CALL:
		if (offer(machine, OUT_BY_CALL))
			return ACCEPTED;
		path->known &= search->architecture->instructions->preserved |
			       REGISTER_BIT(search->architecture->stack_pointer);
		break;
	case FLOW_BRANCH:
		if (!is_new_branch(machine))
			return DEAD_END;
		if (instruction->target != OUTSIDE)
			fork_at(machine, search->start + instruction->target);
		break;
	case FLOW_JUMP:
		if (instruction->target == OUTSIDE)
			return offer(machine, OUT_BY_JUMP) ? ACCEPTED : DEAD_END;
		if (!is_new_branch(machine))
			return DEAD_END;
		next = search->start + instruction->target;
		break;
	case FLOW_INDIRECT:
		return offer(machine, OUT_BY_INDIRECT_JUMP) ? ACCEPTED : DEAD_END;
	case FLOW_RETURN:
		return offer(machine, OUT_BY_RETURN) ? ACCEPTED : DEAD_END;
	case FLOW_NEXT:
		break;
	default:
		return DEAD_END;
	}
	path->pc = next;
	return GOES_ON;
}

/* The decoder says only that `and rsp, -16` changes the register. */
static bool aligns_stack(const struct machine *machine, const struct instruction *instruction)
{
	static const uint8_t aligns[] = {0x48, 0x83, 0xe4, 0xf0};

	return machine->search->architecture->elf_machine == EM_X86_64 &&
	       instruction->size == sizeof aligns &&
	       !memcmp(machine->search->scratch + instruction->offset, aligns, sizeof aligns);
}

static enum progress tell_of_frame_pointer(struct machine *machine, const struct effect *effect)
{
	struct look_ahead *search = machine->search;

	if (!search->at_frame_pointer || effect->reg != search->architecture->frame_pointer ||
	    effect->op == EFFECT_STORE || effect->op == EFFECT_COMPARE)
		return GOES_ON;

	struct way_out way = way_here(machine, OUT_BY_FRAME_POINTER);

	return search->at_frame_pointer(
		search, &way,
		effect->op == EFFECT_COPY && effect->base == search->architecture->stack_pointer);
}

static enum progress run_one(struct machine *machine)
{
	unsigned stack_pointer = machine->search->architecture->stack_pointer;
	struct instruction instruction;

	if (!look_ahead_decode(machine->search, machine->path.pc, &instruction))
		return DEAD_END;
	for (unsigned i = 0; i < instruction.effect_count; i++) {
		const struct effect *effect = &instruction.effects[i];
		enum progress progress = tell_of_frame_pointer(machine, effect);

		if (progress != GOES_ON)
			return progress;
		if (!apply(machine, effect))
			return DEAD_END;
		if (instruction.reference == REFERENCE_ADDRESS && instruction.target != OUTSIDE)
			assign(&machine->path, effect->reg,
			       machine->search->start + instruction.target, true);
	}
	if (aligns_stack(machine, &instruction))
		machine->path.values[stack_pointer] &= ~UINT64_C(15);
	else
		machine->path.known &= ~instruction.clobbers;
	if (!is_known(&machine->path, stack_pointer))
		assign(&machine->path, stack_pointer,
		       SCRATCH_STACK + ++machine->scratch_count * SCRATCH_STACK_SIZE, true);
	return follow_flow(machine, &instruction);
}

bool follow_code(struct look_ahead *search, const struct registers *registers)
{
	enum progress progress = GOES_ON;
	struct machine machine;

	machine.memory.read = read_word;
	machine.search = search;
	machine.path = (struct path){.pc = registers->pc};
	machine.fork_count = machine.branch_count = machine.scratch_count = 0;
	for (unsigned reg = 0; reg < FIRST_VECTOR; reg++)
		assign(&machine.path, reg, registers->values[reg], registers->known & BIT(reg));
	for (uint32_t left = search->most_instructions ?: MOST_INSTRUCTIONS;
	     left-- && progress != ACCEPTED;) {
		if (progress == DEAD_END && !machine.fork_count)
			break;
		if (progress == DEAD_END)
			machine.path = machine.forks[--machine.fork_count];
		progress = run_one(&machine);
	}
	return progress == ACCEPTED;
}
