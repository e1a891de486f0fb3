/* What is certain about the registers and the frame at one instruction, on every path to it.
 *
 * Two things are taken on trust: a call keeps the stack pointer and the preserved registers, and a
 * store to an unknown address does not hit a saved register. */
#ifndef DWARFGEN_INFER_STATE_H
#define DWARFGEN_INFER_STATE_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/arch/instruction.h"

/* A value is one word, an offset above a base, so that states compare and merge quickly. */
enum base {
	UNKNOWN,
	BASE_CFA,
	BASE_ALIGNED, /* Some address in the stack, at an unknown distance from the CFA. */
	BASE_ZERO,
	BASE_CALLER, /* The caller's value of the register that the offset names, */
	BASE_SIGNED, /* and the same with a signature. */
	BASE_BITS = 3
};

static inline uint32_t value_of(enum base base, int64_t offset)
{
	const int64_t reach = INT64_C(1) << (31 - BASE_BITS);

	return offset >= -reach && offset < reach ? (uint32_t)offset << BASE_BITS | base : UNKNOWN;
}

static inline enum base value_base(uint32_t value)
{
	return value & ((1 << BASE_BITS) - 1);
}

static inline int32_t value_offset(uint32_t value)
{
	return (int32_t)value >> BASE_BITS;
}

static inline bool is_stack_address(uint32_t value)
{
	return value_base(value) == BASE_CFA || value_base(value) == BASE_ALIGNED;
}

static inline uint32_t value_plus(uint32_t value, int64_t amount)
{
	if (is_stack_address(value) || value_base(value) == BASE_ZERO)
		return value_of(value_base(value), value_offset(value) + amount);
	return amount ? UNKNOWN : value;
}

static inline bool is_callers(uint32_t value, unsigned column)
{
	return value == value_of(BASE_CALLER, column) || value == value_of(BASE_SIGNED, column);
}

struct frame_state {
	uint32_t registers[REGISTER_COUNT];
	uint32_t homes[COLUMN_COUNT]; /* The address at which each caller's value is saved. */
	uint32_t saved_return;	      /* What the return address's home holds. */
	uint32_t link_address, link;  /* A word in a realigned frame that leads back to the CFA. */
};

/* for (unsigned reg; next_register(&mask, &reg);) */
static inline bool next_register(uint64_t *mask, unsigned *reg)
{
	if (!*mask)
		return false;
	*reg = (unsigned)__builtin_ctzll(*mask);
	*mask &= *mask - 1;
	return true;
}

/* The state just after a call, changed by steps that are valid and neither remember nor recall. */
void state_init(struct frame_state *state, const struct architecture *target,
		const struct jitreg_step *steps, size_t count);

void state_apply(struct frame_state *state, const struct architecture *target,
		 const struct instruction *instruction);

/* Keeps what other has too. False if that is all. */
bool state_meet(struct frame_state *state, const struct frame_state *other,
		const struct architecture *target);

/* The word at an address. */
uint32_t state_load(const struct frame_state *state, const struct architecture *target,
		    uint32_t address);

/* The register that holds the caller's value of a column, or NO_REGISTER. */
unsigned state_holder(const struct frame_state *state, unsigned column);

/* The columns whose caller's value is nowhere. */
uint64_t state_lost_columns(const struct frame_state *state, const struct architecture *target);

/* Whether the frame pointer points to its own saved value, or just past the frame record. */
static inline bool state_has_frame_record(const struct frame_state *state,
					  const struct architecture *target)
{
	uint32_t home = state->homes[target->frame_pointer];
	uint32_t pointer = state->registers[target->frame_pointer];

	return home && value_base(home) == value_base(pointer) &&
	       (uint32_t)(value_offset(pointer) - value_offset(home)) <=
		       target->instructions->frame_record_size;
}

#endif
