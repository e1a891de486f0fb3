/* Reads the registers that the kernel has saved: for a signal, for ptrace or in a core. */
#ifndef DWARFGEN_UNWIND_SAVED_REGISTERS_H
#define DWARFGEN_UNWIND_SAVED_REGISTERS_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/unwind/registers.h"

/* layout is one of the target's. The words may lie on a stack that a sanitizer has poisoned. */
__attribute__((no_sanitize("address", "undefined"))) static inline void
registers_from_words(struct registers *registers, const struct architecture *target,
		     const struct register_layout *layout, const void *words, struct memory *memory)
{
	const uint64_t *values = words;

	for (size_t i = 0, count = target->general_count; i < count; i++)
		registers->values[i] = values[layout->places ? layout->places[i] : i];
	registers->pc = values[layout->pc];
	registers->known = (UINT64_C(1) << target->general_count) - 1;
	registers->is_stopped = true;
	if (target->mend_registers)
		target->mend_registers(registers->values, registers->pc, memory);
}

#endif
