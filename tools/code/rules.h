/* How to unwind the code of a map. The first of these that holds gives its rules:
 *
 *   1. its own, unless they are rough and its bytes are at hand
 *   2. what inference proves of its bytes, if it is known how the code is entered
 *   3. the frame-pointer chain, if its runtime keeps one. That also fills the gaps of inference.
 *   4. a gap, as cfi/rows.h describes it, so that a backtrace ends and makes up no callers */
#ifndef TOOLS_CODE_RULES_H
#define TOOLS_CODE_RULES_H

#include "dwarfgen/cfi/read.h"
#include "tools/code/map.h"

/* The FDE for an address in the code, whose rules are chosen at the first call. It lasts until the
 * code moves or goes. False if the code's own rules leave the address out. */
bool code_map_find_fde(struct code_map *map, struct mapped_code *code, uint64_t address,
		       struct cfi_fde *fde);

/* Leaves each of a list's descriptions with unwind information that draft_add() accepts. All
 * processors share the work. Returns how many got nothing but a gap. */
size_t code_map_choose_rules(struct code_map *map, struct mapped_code **list, size_t count);

/* Writes the common CIE, and then the FDEs that the description has now, for its address. */
int code_write_frames(struct writer *out, const struct architecture *target,
		      const struct jitreg_code *code, struct problem *problem);

#endif
