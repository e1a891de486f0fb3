/* source:	{ "fn" NAME "(" NAME,... ")" block | "eval" STRING [";"] | expression [";"] }
 * block:	"{" { statement } "}"
 * statement:	["let"] NAME "=" expression ";" | ["return"] expression ";"
 *		| "if" expression block ["else" block] | "while" expression block
 * expression:	numbers, variables, calls and print(x), with ( ), * /, + -, and < == */
#include "lexer.h"

#include <ctype.h>
#include <string.h>

enum { NESTING_LIMIT = 200 };

struct parser {
	struct lexer in;
	struct body body;
	uint32_t depth, nesting;
};

static const struct {
	const char *sign;
	enum operation operation;
	int precedence;
} operators[] = {
	{"<", LESS, 1},	    {"==", EQUAL, 1},	{"+", ADD, 2},
	{"-", SUBTRACT, 2}, {"*", MULTIPLY, 3}, {"/", DIVIDE, 3},
};

enum { ANY_PRECEDENCE = 1, UNARY_PRECEDENCE = 4 };

/* growth is what it does to the operand stack. The result is valid until the next call. */
static struct instruction *add(struct parser *parser, struct token token, enum operation operation,
			       int growth)
{
	struct body *body = &parser->body;

	APPEND(body->instructions, (struct instruction){.operation = operation,
							.depth = parser->depth,
							.line = token.line,
							.column = token.column});
	parser->depth += growth;
	if (parser->depth > body->max_depth)
		body->max_depth = parser->depth;
	return &body->instructions.items[body->instructions.count - 1];
}

static uint32_t here(const struct parser *parser)
{
	return parser->body.instructions.count;
}

static void jump_here(struct parser *parser, uint32_t jump)
{
	parser->body.instructions.items[jump].operand = here(parser);
}

static uint32_t variable(struct parser *parser, struct token name, bool is_new)
{
	for (uint32_t i = 0; i < parser->body.variables.count; i++) {
		if (!token_is(name, parser->body.variables.items[i]))
			continue;
		if (is_new)
			syntax_error(&parser->in, name, "%.*s is declared already", (int)name.size,
				     name.text);
		return i;
	}
	if (!is_new)
		syntax_error(&parser->in, name, "there is no variable %.*s", (int)name.size,
			     name.text);
	APPEND(parser->body.variables, copy_of(name.text, name.size));
	return parser->body.variables.count - 1;
}

static struct function *function(struct parser *parser, struct token name, uint32_t arity)
{
	struct function *found = function_named(name.text, name.size, arity);

	if (found->arity != arity)
		syntax_error(&parser->in, name, "%s has %u parameters elsewhere", found->name,
			     found->arity);
	return found;
}

static void enter_nesting(struct parser *parser)
{
	if (++parser->nesting > NESTING_LIMIT)
		syntax_error(&parser->in, parser->in.token, "nested too deeply");
}

/* NOLINTBEGIN(misc-no-recursion): as the grammar is, up to NESTING_LIMIT. */
static void expression(struct parser *parser, int precedence);
static void block(struct parser *parser);

static void call(struct parser *parser, struct token name)
{
	uint32_t count = 0;

	for (; !take_if(&parser->in, ")"); count++) {
		if (count)
			expect(&parser->in, ",");
		expression(parser, ANY_PRECEDENCE);
	}
	if (token_is(name, "print") && count == 1) {
		add(parser, name, PRINT, 0);
		return;
	}

	struct function *callee = function(parser, name, count);

	add(parser, name, CALL, 1 - (int)count)->callee = callee;
}

static void primary(struct parser *parser)
{
	struct token token = take(&parser->in);

	if (isdigit((unsigned char)*token.text)) {
		add(parser, token, CONSTANT, 1)->number = strtod(token.text, NULL);
	} else if (token_is(token, "-")) {
		add(parser, token, CONSTANT, 1);
		expression(parser, UNARY_PRECEDENCE);
		add(parser, token, SUBTRACT, -1);
	} else if (token_is(token, "(")) {
		expression(parser, ANY_PRECEDENCE);
		expect(&parser->in, ")");
	} else if (!token_is_name(token)) {
		syntax_error(&parser->in, token, "expected an expression");
	} else if (take_if(&parser->in, "(")) {
		call(parser, token);
	} else {
		uint32_t index = variable(parser, token, false);

		add(parser, token, LOAD, 1)->operand = index;
	}
}

static bool binary_operation(struct parser *parser, int precedence)
{
	struct token sign = parser->in.token;

	for (size_t i = 0; i < sizeof operators / sizeof *operators; i++) {
		if (operators[i].precedence < precedence ||
		    !take_if(&parser->in, operators[i].sign))
			continue;
		expression(parser, operators[i].precedence + 1);
		add(parser, sign, operators[i].operation, -1);
		return true;
	}
	return false;
}

static void expression(struct parser *parser, int precedence)
{
	enter_nesting(parser);
	primary(parser);
	while (binary_operation(parser, precedence))
		continue;
	parser->nesting--;
}

static void branch(struct parser *parser, struct token keyword)
{
	uint32_t start = here(parser);

	expression(parser, ANY_PRECEDENCE);

	uint32_t skip = here(parser);

	add(parser, keyword, JUMP_IF_ZERO, -1);
	block(parser);
	if (token_is(keyword, "while")) {
		add(parser, keyword, JUMP, 0)->operand = start;
	} else if (token_is(parser->in.token, "else")) {
		add(parser, take(&parser->in), JUMP, 0);
		jump_here(parser, skip);
		skip = here(parser) - 1;
		block(parser);
	}
	jump_here(parser, skip);
}

static bool is_assignment(struct lexer lookahead)
{
	return token_is_name(take(&lookahead)) && token_is(lookahead.token, "=");
}

static void statement(struct parser *parser)
{
	struct token first = parser->in.token;

	if (take_if(&parser->in, "if") || take_if(&parser->in, "while")) {
		branch(parser, first);
		return;
	}
	if (take_if(&parser->in, "return")) {
		expression(parser, ANY_PRECEDENCE);
		add(parser, first, JUMP, -1)->operand = THE_END;
	} else if (take_if(&parser->in, "let") || is_assignment(parser->in)) {
		struct token name = take_name(&parser->in);

		expect(&parser->in, "=");
		expression(parser, ANY_PRECEDENCE);

		uint32_t index = variable(parser, name, token_is(first, "let"));

		add(parser, name, STORE, -1)->operand = index;
	} else {
		expression(parser, ANY_PRECEDENCE);
		parser->depth--;
	}
	expect(&parser->in, ";");
}

/* Leaves the closing brace. */
static void open_block(struct parser *parser)
{
	enter_nesting(parser);
	expect(&parser->in, "{");
	while (!token_is(parser->in.token, "}"))
		statement(parser);
	parser->nesting--;
}

static void block(struct parser *parser)
{
	open_block(parser);
	take(&parser->in);
}
/* NOLINTEND(misc-no-recursion) */

static struct function *definition(struct parser *parser)
{
	struct token name = take_name(&parser->in);

	expect(&parser->in, "(");
	while (!take_if(&parser->in, ")")) {
		if (parser->body.variables.count)
			expect(&parser->in, ",");
		variable(parser, take_name(&parser->in), true);
	}

	struct function *defined = function(parser, name, parser->body.variables.count);

	open_block(parser);
	add(parser, take(&parser->in), CONSTANT, 1); /* The result, with no return. */
	return defined;
}

static void run_next(struct parser *parser, bool show_values)
{
	parser->body = (struct body){.file = parser->in.file, .line = parser->in.token.line};
	parser->depth = 0;
	if (take_if(&parser->in, "fn")) {
		struct function *defined = definition(parser);

		define(defined, parser->body);
	} else if (take_if(&parser->in, "eval")) {
		struct token string = take(&parser->in);

		if (*string.text != '"' || string.size < 2)
			syntax_error(&parser->in, string, "expected a string");
		if (!evaluate_text("eval", string.text + 1, string.size - 2, false))
			syntax_error(&parser->in, string, "in this eval");
	} else {
		expression(parser, ANY_PRECEDENCE);

		bool prints = parser->body.instructions.items[here(parser) - 1].operation == PRINT;
		double value = evaluate(parser->body);

		if (show_values && !prints)
			print_number(value);
	}
	take_if(&parser->in, ";");
}

static bool run_all(struct parser *parser, bool show_values)
{
	if (setjmp(parser->in.on_error)) {
		free_body(parser->body);
		return false;
	}
	while (parser->in.token.size)
		run_next(parser, show_values);
	return true;
}

bool run_source(const char *file, const char *text, bool show_values)
{
	struct parser parser = {0};

	lexer_init(&parser.in, file, text);
	return run_all(&parser, show_values);
}
