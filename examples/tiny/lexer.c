#include "lexer.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

void lexer_init(struct lexer *lexer, const char *file, const char *text)
{
	lexer->file = file;
	lexer->line_start = text;
	lexer->token = (struct token){.text = text, .line = 1};
	take(lexer);
}

static size_t token_size(const char *text)
{
	char *end;

	if (isdigit((unsigned char)*text)) {
		(void)strtod(text, &end);
		return end - text;
	}
	if (*text == '"' && (end = strchr(text + 1, '"')))
		return end + 1 - text;
	if (strncmp(text, "==", 2) == 0)
		return 2;
	return strspn(text, NAME_CHARACTERS) ?: *text != '\0';
}

struct token take(struct lexer *lexer)
{
	struct token taken = lexer->token;
	const char *at = taken.text + taken.size;

	while (isspace((unsigned char)*at) || *at == '#')
		at += *at == '#' ? strcspn(at, "\n") : 1;
	for (const char *passed = taken.text; passed < at; passed++) {
		if (*passed != '\n')
			continue;
		lexer->token.line++;
		lexer->line_start = passed + 1;
	}
	lexer->token.text = at;
	lexer->token.size = token_size(at);
	lexer->token.column = (uint32_t)(at - lexer->line_start) + 1;
	return taken;
}

bool token_is(struct token token, const char *text)
{
	return token.size == strlen(text) && memcmp(token.text, text, token.size) == 0;
}

bool token_is_name(struct token token)
{
	return isalpha((unsigned char)*token.text) || *token.text == '_';
}

struct token take_name(struct lexer *lexer)
{
	if (!token_is_name(lexer->token))
		syntax_error(lexer, lexer->token, "expected a name");
	return take(lexer);
}

bool take_if(struct lexer *lexer, const char *text)
{
	return token_is(lexer->token, text) && take(lexer).size;
}

void expect(struct lexer *lexer, const char *text)
{
	if (!take_if(lexer, text))
		syntax_error(lexer, lexer->token, "expected '%s'", text);
}

void syntax_error(struct lexer *lexer, struct token token, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "%s:%u:%u: ", lexer->file, token.line, token.column);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	longjmp(lexer->on_error, 1);
}
