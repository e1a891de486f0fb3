/* One step of a stack, from a frame to its caller, in any memory and on any architecture.
 *
 * The library and the command both take it, so a stack reads the same in the process and from its
 * core. It allocates nothing, and is async-signal-safe if the memory is. */
#ifndef DWARFGEN_UNWIND_STEP_H
#define DWARFGEN_UNWIND_STEP_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/base/memory.h"
#include "dwarfgen/cfi/read.h"
#include "dwarfgen/unwind/registers.h"

struct unwind_step {
	const struct architecture *architecture;
	struct memory *memory;
	struct memory *stack; /* For saved registers: the same memory, or only a sample's copy. */
	const struct registers *current;
	/* Comes as a copy of current. Its pc may still be signed afterwards. */
	struct registers *caller;

	/* The rest starts as zeros. */
	uint64_t cfa;	      /* Stays 0 if it is not known. */
	bool missed_register; /* A rule has asked for one that is not known. */
	bool is_signal_frame;
	bool used_fde; /* The row is the FDE's, so it holds whenever the instruction is met. */
};

enum code_origin { CODE_UNKNOWN, CODE_NATIVE, CODE_GENERATED };

/* What is known of the instruction that a frame is at. */
struct frame_code {
	enum code_origin origin;
	const struct cfi_fde *fde; /* NULL if it has none. */
	bool keeps_frame_pointer;  /* The FDE describes the prologue, and no epilogue. */
	bool precedes_function;	   /* It has no FDE, and one starts at the next byte. */
};

/* Follows the FDE, or else what the machine code itself tells: a signal trampoline, a PLT, or a
 * call through NULL. row is room for the work. */
enum jitreg_walk_end unwind_frame(struct unwind_step *step, const struct frame_code *code,
				  struct unwind_row *row);

static inline bool step_register(struct unwind_step *step, uint64_t column, uint64_t *value)
{
	if (registers_get(step->current, column, value))
		return true;
	/* The rules of a PLT ask for the pc, as a register. */
	if (column == step->architecture->return_column && step->architecture->call_push_size) {
		*value = step->current->pc;
		return true;
	}
	step->missed_register = true;
	return false;
}

static inline bool rule_keeps_value(const struct unwind_rule *rule)
{
	return rule->kind == RULE_INITIAL || rule->kind == RULE_SAME;
}

/* Finishes "the stack ends here because ...". */
const char *unwind_end_text(enum jitreg_walk_end end);

#endif
