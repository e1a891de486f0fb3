#include "tools/support/terms.h"

#include "dwarfgen/image/used-types.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define PICK(terms, value) ((value) < COUNT_OF(terms) ? (terms)[value] : "unknown")

const char *kind_term(uint32_t kind)
{
	static const char *const terms[] = {"function", "baseline", "optimized", "interpreter",
					    "stub",	"builtin",  "regexp",	 "wasm"};

	return PICK(terms, kind);
}

const char *unwind_term(uint32_t unwind)
{
	static const char *const terms[] = {"none",  "trailer",	      "eh_frame",
					    "steps", "frame-pointer", "inferred"};

	return PICK(terms, unwind);
}

const char *deopt_kind_term(uint32_t kind)
{
	static const char *const terms[] = {"unspecified", "eager", "soft", "lazy"};

	return PICK(terms, kind);
}

static const char *type_term(uint32_t type)
{
	static const char *const terms[] = {"int64",  "int32",	 "int16", "int8",   "uint64",
					    "uint32", "uint16",	 "uint8", "double", "float",
					    "bool",   "pointer", "char"};

	return PICK(terms, type);
}

const char *form_term(uint32_t form)
{
	static const char *const terms[] = {"struct",  "union", "array",   "vector",
					    "pointer", "enum",	"typedef", "host"};

	return PICK(terms, form);
}

__attribute__((format(printf, 1, 2))) static struct term term_of(const char *format, ...)
{
	struct term term;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(term.text, sizeof term.text, format, arguments);
	va_end(arguments);
	return term;
}

struct term register_term(const struct architecture *target, uint32_t number)
{
	for (const struct register_names *names = target->register_names; *names->prefix; names++) {
		if (!names->count && number == names->first)
			return term_of("%s", names->prefix);
		if (number - names->first < names->count)
			return term_of("%s%u", names->prefix, number - names->first + names->index);
	}
	return term_of("register%u", number);
}

struct term rule_term(const struct architecture *target, const struct unwind_rule *rule)
{
	switch (rule->kind) {
	case RULE_UNDEFINED:
		return term_of("undefined");
	case RULE_AT_CFA:
		return term_of("[cfa%+d]", rule->value);
	case RULE_CFA_PLUS:
		return term_of("cfa%+d", rule->value);
	case RULE_REGISTER:
		return rule->value ? term_of("%s%+d", register_term(target, rule->reg).text,
					     rule->value)
				   : register_term(target, rule->reg);
	case RULE_AT_EXPRESSION:
		return term_of("[expression]");
	case RULE_EXPRESSION:
		return term_of("expression");
	default:
		return term_of("same");
	}
}

struct term type_reference_term(uint32_t type)
{
	return type < JITREG_TYPE_DEFINED ? term_of("%s", type_term(type))
					  : term_of("#%u", type - JITREG_TYPE_DEFINED);
}

static struct term constant_term(int64_t bits, uint32_t type)
{
	if (type >= JITREG_TYPE_DEFINED)
		return term_of("0x%" PRIx64, bits);

	int unused_bits = 64 - 8 * type_shapes[type].size;
	union {
		int64_t bits;
		double wide;
		float narrow;
	} value = {bits};

	if (type <= JITREG_TYPE_INT8 || type == JITREG_TYPE_CHAR)
		return term_of("%" PRId64, (int64_t)((uint64_t)bits << unused_bits) >> unused_bits);
	if (type == JITREG_TYPE_DOUBLE)
		return term_of("%.17g", value.wide);
	if (type == JITREG_TYPE_FLOAT)
		return term_of("%.9g", value.narrow);
	if (type == JITREG_TYPE_BOOL)
		return term_of("%s", bits ? "true" : "false");
	return term_of(type == JITREG_TYPE_POINTER ? "0x%" PRIx64 : "%" PRIu64, bits);
}

struct term location_term(const struct architecture *target, const struct jitreg_location *location,
			  uint32_t type)
{
	switch (location->place) {
	case JITREG_PLACE_REGISTER:
		return register_term(target, location->reg);
	case JITREG_PLACE_FRAME:
		return term_of("[cfa%+" PRId64 "]", location->value);
	case JITREG_PLACE_MEMORY:
		return term_of("[%s%+" PRId64 "]", register_term(target, location->reg).text,
			       location->value);
	default:
		return constant_term(location->value, type);
	}
}
