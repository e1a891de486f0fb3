/* What differs between targets. The target is a parameter everywhere, so one host tests all. */
#ifndef DWARFGEN_ARCH_ARCHITECTURE_H
#define DWARFGEN_ARCH_ARCHITECTURE_H

#include "dwarfgen/base/basics.h"
#include "jitreg/jitreg.h"

struct architecture {
	const char *name;
	uint16_t elf_machine;
	uint16_t register_count; /* DWARF numbers stay below this. */
	uint8_t stack_pointer, frame_pointer, return_column;
	uint8_t call_push_size; /* 0 where a call leaves the return address in a register. */
	bool signs_return_addresses;
	/* The usual prologue, for JITREG_UNWIND_FRAME_POINTER. */
	const struct jitreg_step *frame_pointer_steps;
	size_t frame_pointer_step_count;
	/* For JITREG_UNWIND_INFER. NULL if this build cannot decode them. */
	const struct instruction_set *instructions;
};

extern const struct architecture architecture_x86_64, architecture_aarch64;

#if defined(__x86_64__)
#define HOST_ARCHITECTURE (&architecture_x86_64)
#elif defined(__aarch64__)
#define HOST_ARCHITECTURE (&architecture_aarch64)
#else
#error "jitreg supports x86-64 and aarch64"
#endif

#endif
