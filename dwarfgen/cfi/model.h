/* The one model of unwind rules, for every architecture and every source.
 *
 * A range of code has a stream of changes in order of offset. Sources produce changes, write.h
 * turns them into .eh_frame, and read.h turns .eh_frame back into them. A row is the state that
 * the changes up to an offset add up to. A column is a DWARF register number. */
#ifndef DWARFGEN_CFI_MODEL_H
#define DWARFGEN_CFI_MODEL_H

#include "dwarfgen/base/basics.h"

enum { UNWIND_COLUMN_LIMIT = 192, UNWIND_REMEMBER_LIMIT = 60 };

/* Where the caller's value of a register is. */
enum rule_kind {
	RULE_INITIAL,	    /* In a change: as the CIE has it. In a row: no rule was given. */
	RULE_UNDEFINED,	    /* Lost. For the return address: the walk ends. */
	RULE_SAME,	    /* Still in the register. */
	RULE_AT_CFA,	    /* In memory at CFA + value. */
	RULE_CFA_PLUS,	    /* It is CFA + value. */
	RULE_REGISTER,	    /* It is reg + value. value is 0 except for the CFA. */
	RULE_AT_EXPRESSION, /* In memory at the expression's result. */
	RULE_EXPRESSION,    /* It is the expression's result. */
};

struct unwind_rule {
	uint8_t kind; /* enum rule_kind */
	uint8_t reg;
	int32_t value;		   /* For an expression, its size. */
	const uint8_t *expression; /* Borrowed from the source of the rule. */
};

enum unwind_op {
	UNWIND_SET_CFA,		 /* To rule: RULE_REGISTER or RULE_EXPRESSION. */
	UNWIND_SET_CFA_REGISTER, /* To rule.reg, keeping the offset. */
	UNWIND_SET_CFA_OFFSET,	 /* To rule.value, keeping the register. */
	UNWIND_SET_COLUMN,	 /* To rule. */
	UNWIND_REMEMBER,
	UNWIND_RECALL,
	UNWIND_TOGGLE_SIGNED,	   /* The return address becomes signed, or plain again. */
	UNWIND_SET_ARGUMENTS_SIZE, /* To rule.value: what a landing pad pops. */
};

struct unwind_change {
	uint32_t offset; /* In force from here on. */
	uint8_t op;	 /* enum unwind_op */
	uint8_t column;
	struct unwind_rule rule;
};

/* A pointer for exception handling. */
struct unwind_pointer {
	uint64_t address; /* 0 for none. */
	bool indirect;	  /* The pointer is stored at address. */
	bool in_object;	  /* address is in the code object, and moves with it. */
};

/* What holds for a whole range of code. */
struct unwind_traits {
	struct unwind_pointer personality, lsda;
	uint8_t return_column;
	bool signal_frame, key_b, tagged_stack;
};

/* Enough for the general registers and the return address of each architecture. */
enum { UNWIND_ROW_COLUMNS = 32 };

struct unwind_row {
	uint32_t begin, end; /* The offsets between which it is in force. */
	bool return_signed;
	struct unwind_rule cfa;
	struct unwind_rule columns[UNWIND_ROW_COLUMNS];
};

#endif
