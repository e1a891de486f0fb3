/* What differs between targets. The target is a parameter everywhere, so one host tests all. */
#ifndef DWARFGEN_ARCH_ARCHITECTURE_H
#define DWARFGEN_ARCH_ARCHITECTURE_H

#include "dwarfgen/arch/host-architecture.h"
#include "dwarfgen/base/memory.h"
#include "jitreg/jitreg.h"

/* Where the kernel keeps the general registers in an array of words. */
struct register_layout {
	uint8_t word_count, pc;
	const uint8_t *places; /* By DWARF number. NULL if they are in that order. */
};

/* count registers from a DWARF number on, which are named by the prefix and a number from index on.
 * With no count, it is one register's whole name. */
struct register_names {
	char prefix[4];
	uint8_t first, count, index;
};

struct architecture {
	const char *name, *kernel_name; /* The second is that of uname(2). */
	uint16_t elf_machine;
	uint32_t elf_flags;			     /* For an image's header. */
	uint16_t register_count;		     /* DWARF numbers stay below this. */
	const struct register_names *register_names; /* An empty prefix ends them. */
	uint8_t stack_pointer, frame_pointer, return_column;
	uint8_t detour_cursor, detour_return; /* Two that any call may change: see cfi/detours.h. */
	uint8_t call_push_size;	   /* 0 where a call leaves the return address in a register. */
	uint8_t frame_pointer_cfa; /* In a chain of frame pointers, the CFA is this far above one.
				    */
	bool signs_return_addresses;
	uint8_t general_count; /* The general registers have the DWARF numbers below this. */
	uint32_t callee_saved; /* A bit for each, and for the stack pointer. */
	struct register_layout thread_layout;  /* For ptrace, and in a core. */
	struct register_layout context_layout; /* In a ucontext_t. */
	struct register_layout perf_layout;    /* As asm/perf_regs.h numbers them. */
	uint8_t thread_pointer_word;	       /* In the thread_layout. If it is 0, */
	uint16_t thread_pointer_note;	       /* this set of registers starts with it. */
	uint16_t context_offset; /* To those words, from the stack pointer at sigreturn. */
	struct code_bytes return_code, sigreturn_code;
	/* Whether pc is in an entry of a PLT, with nothing pushed. Some linkers give it no rules.
	 */
	bool (*is_in_plt)(struct memory *memory, uint64_t pc);
	/* Corrects the registers that were read from either layout. It may be NULL. */
	void (*mend_registers)(uint64_t *values, uint64_t pc, struct memory *memory);
	/* The usual prologue, for JITREG_UNWIND_FRAME_POINTER. */
	const struct jitreg_step *frame_pointer_steps;
	size_t frame_pointer_step_count;
	/* For JITREG_UNWIND_INFER. NULL if this build cannot decode them. */
	const struct instruction_set *instructions;
};

extern const struct architecture architecture_x86_64, architecture_aarch64, architecture_riscv64;

/* The most words that any register_layout has. */
enum { LAYOUT_WORD_LIMIT = 34 };

#endif
