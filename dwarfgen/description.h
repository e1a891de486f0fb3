/* The rules and limits of a description. Code that encodes one may rely on them once
 * description_check() has passed; unwind information is checked as it is read. */
#ifndef DWARFGEN_DESCRIPTION_H
#define DWARFGEN_DESCRIPTION_H

#include "dwarfgen/architecture.h"
#include "dwarfgen/problem.h"

enum {
	LIMIT_CODE_SIZE = 1 << 30,
	LIMIT_STRING_SIZE = 1 << 20,
	LIMIT_ARRAY_TEXT = 1 << 30, /* All the strings in one array, with their repeats. */
	LIMIT_UNWIND_BYTES = 1 << 26,
	LIMIT_ELEMENTS = 1 << 24, /* Of steps, positions, deopts, variables, and all locations. */
	LIMIT_INLINES = 16000,	  /* Each may bring a file, and a file number has 14 bits. */
	LIMIT_INLINE_DEPTH = 500, /* Debuggers read inlined calls recursively. */
};

int description_check(const struct architecture *target, const struct jitreg_code *code,
		      struct problem *problem);
int description_check_size_and_steps(const struct jitreg_code *code, struct problem *problem);

/* Where the code object can be read. */
static inline const uint8_t *description_bytes(const struct jitreg_code *code)
{
	return code->bytes ? code->bytes : code->start;
}

/* The file of an inlining id, or NULL. */
static inline const char *description_file(const struct jitreg_code *code, uint32_t inlined)
{
	return inlined ? code->inlines[inlined - 1].file : code->file;
}

int refuse_past_limit(struct problem *problem, const char *field, uint64_t value, uint64_t limit);

/* For an element whose offset is past the code, or below the previous element's. */
int refuse_offset(struct problem *problem, const struct jitreg_code *code, const char *array,
		  size_t index, uint32_t offset, uint32_t previous);

#endif
