/* The registers in a sample of perf's: a word for each bit that is set in the event's mask. */
#ifndef DWARFGEN_UNWIND_PERF_REGISTERS_H
#define DWARFGEN_UNWIND_PERF_REGISTERS_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/unwind/registers.h"

static inline uint64_t perf_register_bit(const struct architecture *target, unsigned number)
{
	return UINT64_C(1) << (target->perf_layout.places ? target->perf_layout.places[number]
							  : number);
}

/* All that a walk can use. */
static inline uint64_t perf_register_mask(const struct architecture *target)
{
	uint64_t mask = UINT64_C(1) << target->perf_layout.pc;

	for (unsigned i = 0; i < target->general_count; i++)
		mask |= perf_register_bit(target, i);
	return mask;
}

/* 0 if the mask does not have the bit. */
static inline uint64_t perf_register_value(const uint8_t *words, uint64_t mask, uint64_t bit)
{
	return mask & bit ? load_u64(words + 8 * (size_t)__builtin_popcountll(mask & (bit - 1)))
			  : 0;
}

static inline void registers_from_perf(struct registers *registers,
				       const struct architecture *target, const void *words,
				       uint64_t mask)
{
	registers->known = 0;
	for (unsigned i = 0; i < target->general_count; i++)
		if (mask & perf_register_bit(target, i))
			registers_set(
				registers, i,
				perf_register_value(words, mask, perf_register_bit(target, i)));
	registers->pc = perf_register_value(words, mask, UINT64_C(1) << target->perf_layout.pc);
	registers->is_stopped = true;
}

#endif
