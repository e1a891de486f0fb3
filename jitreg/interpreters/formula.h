/* Translates a formula of a struct jitreg_layout into DWARF.
 *
 *   formula = {name "=" choice ";"} choice
 *   choice  = binary ["?" choice ":" choice]
 *   binary  = operands with * + - << >> < == != & ^ |, which bind as in C
 *   operand = number | name | "(" choice ")" | ["u8" | "u16" | "u32"] "[" choice "]" */
#ifndef JITREG_INTERPRETERS_FORMULA_H
#define JITREG_INTERPRETERS_FORMULA_H

#include "dwarfgen/base/problem.h"
#include "jitreg/interpreters/assembler.h"
#include "jitreg/jitreg.h"

enum { NAMED_VALUE_LIMIT = 16 };

/* Where jitreg_interpret() keeps its argument. */
enum { ARGUMENT_BELOW_CFA = 24 };

/* The names that a formula may use, beyond the layout's constants. */
struct formula_scope {
	struct named_value {
		const char *name;
		size_t length;
		int place; /* On the expression's stack. */
	} values[NAMED_VALUE_LIMIT];
	int count;
	int cfa_place; /* If not 0, there are also cfa, argument and the registers. */
	bool is_lasting;
};

void scope_add(struct formula_scope *scope, const char *name, int place);

/* What the formulas of one layout share. */
struct translation {
	const struct jitreg_layout *layout;
	struct problem *problem;
	int result; /* Of the first that failed. */
	bool uses_argument;
};

/* Pushes the formula's value. field names it in an error. */
void formula_translate(struct translation *translation, struct assembler *to,
		       const struct formula_scope *scope, const char *field, const char *text);

#endif
