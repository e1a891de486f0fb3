/* Splits source into names, numbers, strings and signs. A comment runs from # to the line's end. */
#ifndef TINY_LEXER_H
#define TINY_LEXER_H

#include "tiny.h"

#include <setjmp.h>

/* An empty one ends the source. */
struct token {
	const char *text;
	size_t size;
	uint32_t line, column;
};

struct lexer {
	const char *file, *line_start;
	struct token token; /* The next one. */
	jmp_buf on_error;
};

void lexer_init(struct lexer *lexer, const char *file, const char *text);

struct token take(struct lexer *lexer);
struct token take_name(struct lexer *lexer);
bool token_is(struct token token, const char *text);
bool token_is_name(struct token token);
bool take_if(struct lexer *lexer, const char *text);
void expect(struct lexer *lexer, const char *text);

__attribute__((format(printf, 3, 4))) _Noreturn void
syntax_error(struct lexer *lexer, struct token token, const char *format, ...);

#endif
