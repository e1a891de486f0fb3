/* Chooses unwind rules from what is known at an instruction, and writes how they change. */
#ifndef DWARFGEN_INFER_RULES_H
#define DWARFGEN_INFER_RULES_H

#include "dwarfgen/cfi/write.h"
#include "dwarfgen/infer/state.h"

/* An unwind_rule that needs no storage. An expression is reg + value; that of a CFA goes on to
 * load the word there and add addend. */
struct frame_rule {
	uint16_t kind; /* enum rule_kind */
	uint16_t reg;
	int32_t value, addend;
};

struct frame_rules {
	struct frame_rule cfa, columns[COLUMN_COUNT];
	bool return_signed;
};

/* The rules of a call hold while its callee runs, so they rest on preserved registers only. */
bool rules_find_cfa(struct frame_rule *rule, const struct frame_state *state,
		    const struct architecture *target, bool in_call);
struct frame_rule rules_find_column(const struct frame_state *state,
				    const struct architecture *target, unsigned column,
				    bool in_call);

/* Whether both the CFA and the return address have a rule. */
bool rules_exist(const struct frame_state *state, const struct architecture *target, bool in_call);

/* Sets the preserved columns only. Returns what rules_exist() does. */
bool rules_find(struct frame_rules *rules, const struct frame_state *state,
		const struct architecture *target, bool in_call);

/* Brings the FDE, and written, to rules from offset on. */
void rules_write(struct cfi_writer *fde, uint32_t offset, struct frame_rules *written,
		 const struct frame_rules *rules);

#endif
