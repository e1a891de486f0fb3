/* What the readers of a runtime's own files give: the library's description of each piece of code,
 * and what is known of the runtime that wrote it. */
#ifndef TOOLS_CODE_RUNTIME_CODE_H
#define TOOLS_CODE_RUNTIME_CODE_H

#include "dwarfgen/arch/architecture.h"
#include "runtimes/support/allocate.h"

struct runtime_code {
	/* Passes description_check(). bytes is NULL unless the file holds the machine code, and
	 * eh_frame has not been looked into. */
	struct jitreg_code code;
	bool keeps_frame_pointer;
	bool has_rough_rules; /* Its eh_frame is wrong at some instructions, as V8's is. */
	bool is_embedded;     /* It lies in the runtime's own ELF file, as V8's builtins do. */
};

/* All but code may be NULL. What they are given lasts until they return. */
struct runtime_handler {
	void *context;
	void (*target)(void *context, const struct architecture *target); /* Before any code. */
	/* New code replaces all that it overlaps. */
	void (*code)(void *context, const struct runtime_code *code);
	void (*move)(void *context, uint64_t from, uint64_t to);
};

static inline uint64_t code_start(const struct runtime_code *code)
{
	return (uintptr_t)code->code.start;
}

static inline uint64_t code_end(const struct runtime_code *code)
{
	return code_start(code) + code->code.size;
}

#endif
