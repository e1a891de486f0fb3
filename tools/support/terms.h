/* The words in which the command shows a description and its unwind rules. */
#ifndef TOOLS_SUPPORT_TERMS_H
#define TOOLS_SUPPORT_TERMS_H

#include "dwarfgen/arch/architecture.h"
#include "dwarfgen/cfi/model.h"

/* Each gives "unknown" for a value that its enum does not have. */
const char *kind_term(uint32_t kind);
const char *unwind_term(uint32_t unwind);
const char *deopt_kind_term(uint32_t kind);
const char *form_term(uint32_t form);

struct term {
	char text[48];
};

/* "int32", or "#3" for the fourth of a description's types. */
struct term type_reference_term(uint32_t type);

/* "rbx", from a DWARF number. */
struct term register_term(const struct architecture *target, uint32_t number);

/* "rsp+16", "[cfa-16]", "same"... */
struct term rule_term(const struct architecture *target, const struct unwind_rule *rule);

/* "rbx", "[cfa-24]", "[rdi+8]", or a constant's value. */
struct term location_term(const struct architecture *target, const struct jitreg_location *location,
			  uint32_t type);

#endif
