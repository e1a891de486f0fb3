/* The limits of a description, and the checks that each of its parts makes in the same words. */
#ifndef DWARFGEN_BASE_LIMITS_H
#define DWARFGEN_BASE_LIMITS_H

#include "dwarfgen/base/basics.h"
#include "dwarfgen/base/problem.h"
#include "jitreg/jitreg.h"

#include <errno.h>

enum {
	LIMIT_CODE_SIZE = 1 << 30,
	LIMIT_STRING_SIZE = 1 << 20,
	LIMIT_ARRAY_TEXT = 1 << 30, /* All the strings in one array, with their repeats. */
	LIMIT_UNWIND_BYTES = 1 << 26,
	LIMIT_ELEMENTS = 1 << 24, /* Of steps, positions, deopts, variables, and all locations. */
	LIMIT_INLINES = 16000,	  /* Each may bring a file, and a file number has 14 bits. */
	LIMIT_INLINE_DEPTH = 500, /* Debuggers read inlined calls recursively. */
	LIMIT_TYPES = 1 << 20,
	LIMIT_TYPE_DEPTH = 100,	   /* Of a chain of arrays, pointers and typedefs. */
	LIMIT_TYPE_SIZE = 1 << 28, /* An offset in bits has 32 of them. */
	LIMIT_EXPRESSION_SIZE = 4096,
};

int refuse_past_limit(struct problem *problem, const char *field, uint64_t value, uint64_t limit);

/* For an element whose offset is past the code, or below the previous element's. */
int refuse_offset(struct problem *problem, const struct jitreg_code *code, const char *array,
		  size_t index, uint32_t offset, uint32_t previous);

static inline int check_array(const void *array, const char *name, size_t count,
			      const char *count_name, size_t limit, struct problem *problem)
{
	if (count > limit)
		return refuse_past_limit(problem, count_name, count, limit);
	if (count && !array)
		return refuse(problem, EINVAL, "%s is NULL, but %s is %zu", name, count_name,
			      count);
	return 0;
}

static inline int description_check_size_and_steps(const struct jitreg_code *code,
						   struct problem *problem)
{
	if (!code->size)
		return refuse(problem, EINVAL, "size is 0");
	if (code->size > LIMIT_CODE_SIZE)
		return refuse_past_limit(problem, "size", code->size, LIMIT_CODE_SIZE);
	return check_array(code->steps, "steps", code->step_count, "step_count", LIMIT_ELEMENTS,
			   problem);
}

static inline int description_check_expressions(const struct jitreg_code *code,
						struct problem *problem)
{
	return check_array(code->expressions, "expressions", code->expression_count,
			   "expression_count", LIMIT_ELEMENTS, problem);
}

/* Where the code object can be read. */
static inline const uint8_t *description_bytes(const struct jitreg_code *code)
{
	return code->bytes ? code->bytes : code->start;
}

#endif
