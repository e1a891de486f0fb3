/* Compares a row of unwind rules with what inference has proved at an instruction.
 *
 * Rules are compared by what they yield, not by how they are written: rsp+16 and rbp+16 agree
 * where the two registers are equal. */
#ifndef TOOLS_COMMANDS_CHECK_RULE_COMPARE_H
#define TOOLS_COMMANDS_CHECK_RULE_COMPARE_H

#include "dwarfgen/cfi/model.h"
#include "dwarfgen/infer/infer.h"

enum verdict {
	VERDICT_AGREES,
	VERDICT_OPEN, /* Inference knows too little about what the rule uses. */
	VERDICT_DIFFERS,
};

enum verdict compare_cfa(const struct unwind_row *row, const struct inference_cursor *cursor);

/* column is below UNWIND_ROW_COLUMNS. It takes the CFA to be right. */
enum verdict compare_column(const struct unwind_row *row, const struct inference_cursor *cursor,
			    unsigned column);

#endif
