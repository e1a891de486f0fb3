/* An interpreter's layout, as unwind rules. dwarfgen/cfi/detours.h says how they work together. */
#ifndef JITREG_INTERPRETERS_INTERPRETER_H
#define JITREG_INTERPRETERS_INTERPRETER_H

#include "dwarfgen/base/problem.h"
#include "dwarfgen/base/writer.h"
#include "jitreg/interpreters/shadows.h"
#include "jitreg/jitreg.h"

/* The last two are there only if a physical frame can hold more than one call. */
enum detour_expression {
	FIRST_RETURN, /* In the physical frame: for the return address, */
	FIRST_CURSOR, /* and the cursor. */
	SHADOW_CFA,
	SHADOW_RETURN,
	DETOUR_EXPRESSION_COUNT
};

/* FIRST_RETURN has the return address's offset from the CFA in 32 bits, this far before its end. */
enum { RETURN_SLOT_FROM_END = 8 };

/* It never changes once it has been handed out. */
struct interpreter {
	struct jitreg_interpreter handle;
	struct writer expressions[DETOUR_EXPRESSION_COUNT];
	struct shadow **buckets;
	struct shadow *unknown;	   /* For calls of functions that are not registered. */
	struct shadow *unreadable; /* For a physical frame's other calls, after a failed read. */
	bool uses_argument;
	struct interpreter *older;
};

static inline const struct interpreter *interpreter_of(const struct jitreg_interpreter *handle)
{
	return (const struct interpreter *)handle;
}

static inline bool interpreter_has_callers(const struct interpreter *interpreter)
{
	return interpreter->expressions[SHADOW_CFA].size;
}

static inline struct jitreg_expression interpreter_expression(const struct interpreter *interpreter,
							      enum detour_expression which)
{
	return (struct jitreg_expression){interpreter->expressions[which].bytes,
					  interpreter->expressions[which].size};
}

/* Fills in expressions and uses_argument. The caller frees the former, also after a failure. */
int interpreter_translate(struct interpreter *interpreter, const struct jitreg_layout *layout,
			  struct problem *problem);

#endif
