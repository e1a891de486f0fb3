#include "tools/support/terms.h"

#include "dwarfgen/image/variables.h"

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

const char *type_term(uint32_t type)
{
	static const char *const terms[] = {"int64",  "int32",	"int16",  "int8",
					    "uint64", "uint32", "uint16", "uint8",
					    "double", "float",	"bool",	  "pointer"};

	return PICK(terms, type);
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
	static const char *const x64_names[] = {"rax", "rdx", "rcx", "rbx",
						"rsi", "rdi", "rbp", "rsp"};

	if (target == &architecture_x86_64) {
		if (number < COUNT_OF(x64_names))
			return term_of("%s", x64_names[number]);
		if (number <= JITREG_X64_RIP)
			return number == JITREG_X64_RIP ? term_of("rip") : term_of("r%u", number);
		if (number <= JITREG_X64_XMM15)
			return term_of("xmm%u", number - JITREG_X64_XMM0);
		if (number >= JITREG_X64_XMM16 && number <= JITREG_X64_XMM31)
			return term_of("xmm%u", number - JITREG_X64_XMM16 + 16);
	} else if (number <= JITREG_A64_SP) {
		return number == JITREG_A64_SP ? term_of("sp") : term_of("x%u", number);
	} else if (number >= JITREG_A64_V0 && number <= JITREG_A64_V31) {
		return term_of("v%u", number - JITREG_A64_V0);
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

static struct term constant_term(int64_t bits, uint32_t type)
{
	int unused_bits = 64 - 8 * type_shapes[type].size;
	union {
		int64_t bits;
		double wide;
		float narrow;
	} value = {bits};

	if (type <= JITREG_TYPE_INT8)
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
