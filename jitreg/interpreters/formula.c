#include "jitreg/interpreters/formula.h"

#include "dwarfgen/arch/architecture.h"

#include <errno.h>
#include <stdio.h>

enum { NESTING_LIMIT = 16 };

struct formula_parser {
	struct translation *translation;
	struct assembler *to;
	struct formula_scope scope;
	const char *field, *text, *at;
	int nesting;
};

/* Each comes before those that it starts with. */
static const struct binary_operator {
	char text[3];
	uint8_t strength, opcode;
} binary_operators[] = {
	{"*", 8, DW_OP_mul},  {"+", 7, DW_OP_plus}, {"-", 7, DW_OP_minus}, {"<<", 6, DW_OP_shl},
	{">>", 6, DW_OP_shr}, {"<", 5, DW_OP_lt},   {"==", 4, DW_OP_eq},   {"!=", 4, DW_OP_ne},
	{"&", 3, DW_OP_and},  {"^", 2, DW_OP_xor},  {"|", 1, DW_OP_or},
};

void scope_add(struct formula_scope *scope, const char *name, int place)
{
	scope->values[scope->count++] = (struct named_value){name, strlen(name), place};
}

/* The rest of the text is then taken to be empty, which ends the parse. */
static void reject(struct formula_parser *parser, const char *fault)
{
	struct translation *translation = parser->translation;
	size_t shown = min_u64(strcspn(parser->at, "\n"), 24);

	if (!translation->result)
		translation->result = refuse(
			translation->problem, EINVAL, "%s has \"%.*s\" at offset %td, %s",
			parser->field, (int)shown, parser->at, parser->at - parser->text, fault);
	parser->at += strlen(parser->at);
}

static bool comes_next(struct formula_parser *parser, const char *token)
{
	parser->at += strspn(parser->at, " \t\n");
	return !strncmp(parser->at, token, strlen(token));
}

static bool take_token(struct formula_parser *parser, const char *token)
{
	if (!comes_next(parser, token))
		return false;
	parser->at += strlen(token);
	return true;
}

static void need_token(struct formula_parser *parser, const char *token)
{
	char fault[32];

	snprintf(fault, sizeof fault, "where \"%s\" must be", token);
	if (!take_token(parser, token))
		reject(parser, fault);
}

static size_t word_length(struct formula_parser *parser)
{
	comes_next(parser, "");
	return strspn(parser->at,
		      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
}

static bool is_word(const char *word, size_t length, const char *name)
{
	return !strncmp(word, name, length) && !name[length];
}

/* Only x86-64 has a number for the program counter that debuggers agree on. */
static bool is_readable(const struct architecture *host, unsigned number)
{
	return number < host->general_count ||
	       (number == host->return_column && host->call_push_size);
}

static bool push_register(struct assembler *to, const char *word, size_t length)
{
	const struct architecture *host = HOST_ARCHITECTURE;

	for (const struct register_names *run = host->register_names; *run->prefix; run++) {
		for (unsigned i = 0; i < (run->count ?: 1U); i++) {
			char name[16];

			snprintf(name, sizeof name, run->count ? "%.4s%u" : "%.4s", run->prefix,
				 run->index + i);
			if (is_readable(host, run->first + i) && is_word(word, length, name)) {
				assemble_register(to, run->first + i);
				return true;
			}
		}
	}
	return false;
}

static bool push_name(struct formula_parser *parser, const char *word, size_t length)
{
	const struct jitreg_layout *layout = parser->translation->layout;
	const struct formula_scope *scope = &parser->scope;
	struct assembler *to = parser->to;

	for (int i = scope->count; i--;) {
		if (scope->values[i].length == length &&
		    !memcmp(scope->values[i].name, word, length)) {
			assemble_copy(to, scope->values[i].place);
			return true;
		}
	}
	for (size_t i = 0; i < layout->constant_count; i++) {
		if (is_word(word, length, layout->constants[i].name)) {
			assemble_number(to, (uint64_t)layout->constants[i].value);
			return true;
		}
	}
	if (!scope->cfa_place)
		return false;

	bool is_argument = is_word(word, length, "argument");

	if (!is_argument && !is_word(word, length, "cfa"))
		return push_register(to, word, length);
	assemble_copy(to, scope->cfa_place);
	if (is_argument) {
		assemble_number(to, ARGUMENT_BELOW_CFA);
		assemble_op(to, DW_OP_minus, -1);
		assemble_load(to, sizeof(uint64_t), false);
		parser->translation->uses_argument = true;
	}
	return true;
}

static void parse_number(struct formula_parser *parser, size_t length)
{
	int saved = errno;
	char *end;

	errno = 0;
	assemble_number(parser->to, strtoull(parser->at, &end, 0));
	if (errno || end != parser->at + length)
		reject(parser, "which is no number of 64 bits");
	else
		parser->at = end;
	errno = saved;
}

/* NOLINTBEGIN(misc-no-recursion): NESTING_LIMIT bounds it. */
static void parse_choice(struct formula_parser *parser);

static void parse_operand(struct formula_parser *parser)
{
	static const char *const loads[] = {"u8[", "u16[", "u32[", "["};
	size_t length = word_length(parser);

	for (unsigned i = 0; i < COUNT_OF(loads); i++) {
		if (take_token(parser, loads[i])) {
			parse_choice(parser);
			need_token(parser, "]");
			assemble_load(parser->to, 1U << i, parser->scope.is_lasting);
			return;
		}
	}
	if (take_token(parser, "(")) {
		parse_choice(parser);
		need_token(parser, ")");
	} else if (!length) {
		reject(parser, "where a value must be");
	} else if (*parser->at <= '9') {
		parse_number(parser, length);
	} else if (push_name(parser, parser->at, length)) {
		parser->at += length;
	} else {
		reject(parser, "a name that this formula does not have");
	}
}

static void parse_binary(struct formula_parser *parser, unsigned weakest)
{
	parse_operand(parser);
	for (;;) {
		const struct binary_operator *found = NULL;

		for (size_t i = 0; !found && i < COUNT_OF(binary_operators); i++)
			if (comes_next(parser, binary_operators[i].text))
				found = &binary_operators[i];
		if (!found || found->strength < weakest)
			return;
		take_token(parser, found->text);
		parse_binary(parser, found->strength + 1U);
		if (found->opcode == DW_OP_lt)
			assemble_less(parser->to);
		else
			assemble_op(parser->to, found->opcode, -1);
		if (found->opcode == DW_OP_eq || found->opcode == DW_OP_ne) {
			assemble_number(parser->to, 0); /* lldb's result has 32 bits until then. */
			assemble_op(parser->to, DW_OP_plus, -1);
		}
	}
}

static void parse_branches(struct formula_parser *parser)
{
	struct assembler *to = parser->to;
	struct jump if_true = assemble_jump(to, DW_OP_bra);
	struct jump if_false = assemble_jump(to, DW_OP_skip);

	assemble_land(to, if_true);
	parse_choice(parser);

	struct jump past = assemble_jump(to, DW_OP_skip);

	need_token(parser, ":");
	assemble_land(to, if_false);
	parse_choice(parser);
	assemble_land(to, past);
}

static void parse_choice(struct formula_parser *parser)
{
	if (++parser->nesting > NESTING_LIMIT)
		reject(parser, "past the limit of 16 levels of nesting");
	parse_binary(parser, 0);
	if (take_token(parser, "?"))
		parse_branches(parser);
	parser->nesting--;
}
/* NOLINTEND(misc-no-recursion) */

static bool parse_definition(struct formula_parser *parser)
{
	size_t length = word_length(parser);
	const char *name = parser->at;

	parser->at += length;
	if (!length || *name <= '9' || comes_next(parser, "==") || !take_token(parser, "=")) {
		parser->at = name;
		return false;
	}
	parse_choice(parser);
	need_token(parser, ";");
	if (parser->scope.count == NAMED_VALUE_LIMIT)
		reject(parser, "past the limit of 16 named values");
	else
		parser->scope.values[parser->scope.count++] =
			(struct named_value){name, length, parser->to->depth};
	return true;
}

void formula_translate(struct translation *translation, struct assembler *to,
		       const struct formula_scope *scope, const char *field, const char *text)
{
	struct formula_parser parser = {translation, to, *scope, field, text, text, 0};
	int place = to->depth + 1;

	while (parse_definition(&parser))
		continue;
	parse_choice(&parser);
	if (*parser.at)
		reject(&parser, "where it must end");
	assemble_settle(to, place);
}
